"""Uses the installed wheel, with only NumPy beside it."""

import flowfm

flowfm.fit("penguins.csv", steps=20, hidden=[16, 16]).save("from-python")
samples = flowfm.load("from-python").sample(5, given={"species": "Gentoo"})
assert list(samples["species"]) == ["Gentoo"] * 5, samples
