name: vector_space
