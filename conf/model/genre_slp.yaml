defaults: [slp, _self_]

name: genre_slp
variant: act_wg # g, ga, wg or act_wg
genres: 6 # clusters of genre words
clustering: kmeans # average or spectral
genre_terms: null # a file like that of moods; null is the built-in list
genres_from: auto # tags, audio, or auto: the tags if they name a genre, else the sound
min_genre_tracks: 100 # a smaller genre uses the general model
