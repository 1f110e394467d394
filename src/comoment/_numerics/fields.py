"""Positions and codes in the arrays that the kernels share with their callers."""

BLOCK = 512  # rows worked on at a time: a few columns of them fit the first-level cache
AHEAD = 2 * BLOCK  # how far ahead to prefetch: one block is too little when other cores share the memory
ALIGN = 8  # doubles in a cache line, which is also the widest vector
PANEL = 16  # rows of the factor worked on at a time
PLAIN_PANEL = 64  # and columns of a factor in plain doubles

# A row of the table that describes columns in memory.
ADDRESS, STRIDE, KIND, MASK, MASK_STRIDE, DIVISOR, GATE, LEVEL = range(8)
# KIND. ONE has no memory: a gate makes an indicator of it.
FLOAT64, FLOAT32, INT64, UINT64, INT32, UINT8, ONE = range(7)
# The MASK of a column in Arrow's chunks, which have masks of their own. Its ADDRESS is that of a table of them.
CHUNKED, CHUNK_COUNT = -1, MASK_STRIDE
# A row of that table. The chunk's rows stop at END. The column's row r is at VALUES + r × STRIDE, and is present
# if bit FIRST_BIT + r is set at the address PRESENT, or if that address is 0.
END, VALUES, PRESENT, FIRST_BIT = range(4)

UNWEIGHTED, ANALYTIC, COUNTS = range(3)

# A group's tally. WEIGHT takes two doubles.
ROWS, DROPPED, LOG_WEIGHT, WEIGHT = range(4)
# A column's centre: its mean is (origin + mean) × 2^exponent. MEAN takes two doubles.
EXPONENT, ORIGIN, MEAN = range(3)

# What a pass learns of each column. FAULT is one more than the first row that had to be refused.
MISSING, INEXACT, FAULT = range(3)

# The sums of squares that plain products note of each column: before its step, if it has one; of what each block
# adds to its diagonal; that diagonal itself; and, if stretches of rows are centred on their own means, what that
# takes off rounded values, and what lies between the stretches.
UNSTEPPED, SQUARED_GAINS, SUMMED, SHIFTED, BETWEEN = range(5)

# For each column of a factor in plain doubles: its diagonal and the least pivot to keep, then what was found.
DIAGONAL, LEAST, PIVOT, RECIPROCAL = range(4)

# What the factorization learns of each column. SQUARE is the squared residual norm, with its sign.
KEPT, NORM, UNCENTRED, SQUARE, SPREAD, ROUNDING, SLACK = range(7)
NOISE = 2.0**-42  # a residual norm below this share of SPREAD is the kernel's own error
FLOOR = 2.0**-98  # and so is one below this share of UNCENTRED, even if the input is exact
