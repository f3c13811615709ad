duplicates: [entities/harbor-trust]
forbidden: {duplicate_titles: true}
