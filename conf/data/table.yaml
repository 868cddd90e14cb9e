name: table # your own files: data.tags, data.tracks, data.audio, data.features, data.ratings
