name: table # your own tables: data.tags, data.tracks
