name: lastfm # data.root: the Million Song Dataset's Last.fm JSON files, loose or in archives
