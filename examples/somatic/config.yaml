samples: samples.csv
reference: out/data/genome.fa

# Makes up the reference and the reads. For real data, turn it off.
simulate: true

# The least mean depth of a sample.
min_depth: 20
# The fewest reads of the tumour that must show a variant.
min_reads: 4
