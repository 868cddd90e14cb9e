name: som
columns: null # of the grid; null makes it 2.5 times as wide as it is high
grid: hexagonal # or rectangular
max_passes: 15
radius: null # the neighbourhood's first width; null is an eighth of the grid's longer side
final_radius: 0.5
