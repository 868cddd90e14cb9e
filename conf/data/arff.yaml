name: arff # data.root: Mulan's .arff files, each with its .xml list of labels
