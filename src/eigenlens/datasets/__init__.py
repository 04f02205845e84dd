"""The data that ships with eigenlens."""

from pathlib import Path

IRIS = Path(__file__).with_name("iris.csv")
IRIS_CREDIT = (
    'Iris data: R. A. Fisher, "The use of multiple measurements in taxonomic problems", '
    "Annals of Eugenics 7 (1936), 179-188; the 150 flowers as scikit-learn has them."
)
