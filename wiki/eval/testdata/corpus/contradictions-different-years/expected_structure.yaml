# A figure that changed over time is no contradiction.
dialect: longterm
contradictions: []
