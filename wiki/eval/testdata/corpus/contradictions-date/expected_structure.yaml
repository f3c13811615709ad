dialect: llm-wiki
contradictions: ["*harbour-trust", concepts/pilotage]
