pages:
  - id: "concepts/slack-*"
    type: concept
    must_cite: ["raw/articles/*-slack-water.md"]
    must_link: ["sources/*-slack-water"]
  - id: entities/harbour-trust
    type: entity
  - id: "sources/*-suction-dredging"
    type: source
    must_cite: ["raw/articles/*.html"]
    must_link: [concepts/suction-dredging, entities/harbour-trust]
forbidden: {duplicate_titles: true}
min_health_score: 0.9
