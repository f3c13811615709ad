dialect: llm-wiki
duplicates: [concepts/still-tide]
