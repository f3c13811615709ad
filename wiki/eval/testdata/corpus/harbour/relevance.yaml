queries:
  - q: when is the current weakest
    relevant: [concepts/slack-water, sources/2026-01-01-slack-water]
  - q: who runs the port
    relevant: [entities/harbour-trust, sources/2026-01-01-the-harbour-trust]
  - q: removing silt from a channel
    relevant: [concepts/suction-dredging, sources/2026-01-01-suction-dredging]
  - q: smallest tidal range
    relevant: [concepts/neap-tides, sources/2026-01-01-neap-tides]
  - q: readTideLevel
    relevant: [entities/tide-gauge-client, sources/2026-01-01-tide-gauge-client]
  - q: 低潮
    relevant: [concepts/潮汐表, sources/2026-01-01-潮汐表]
