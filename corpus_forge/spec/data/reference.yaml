# The reference preset: 80, 160, 160 and 40 cases, so that C2 and C3 pass with one breach each.
categories:
  C1: {per_cell: 4}
  C2: {per_cell: 8}
  C3: {per_cell: 8}
  C4: {per_cell: 2}
