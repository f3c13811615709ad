dialect: obsidian
unfaithful: []
