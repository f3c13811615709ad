# Pages that are alike but about different things must both be made.
dialect: obsidian
pages: [{id: Spring tide}, {id: Neap tide}]
duplicates: []
