dialect: obsidian
unfaithful: [Staff]
