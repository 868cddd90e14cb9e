name: jamendo # data.root: MTG-Jamendo's autotagging*.tsv files
