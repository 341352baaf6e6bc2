"""The operators of ai.onnx.ml."""

from tests.python.domains.sample import Use


def floats(count):
    return str([0.5] * count)


def words(rng, shape, sizes):
    return rng.choice(["a", "b"], shape)


def svm(classes, more=""):
    """With one support vector of three features for each class."""
    return (
        f"label, scores = ml.SVMClassifier<classlabels_ints={list(range(classes))}, vectors_per_class={[1] * classes},"
        f"support_vectors={floats(3 * classes)}, coefficients={floats(classes * (classes - 1))},"
        f'rho={floats(classes * (classes - 1) // 2)}, kernel_type="RBF", kernel_params={floats(3)}{more}>(x)'
    )


TABLE = "float[n,f] x"
STUMP = (
    'nodes_treeids=[0,0,0], nodes_nodeids=[0,1,2], nodes_featureids=[2,9,9], nodes_modes=["BRANCH_LEQ","LEAF","LEAF"],'
    "nodes_truenodeids=[1,0,0], nodes_falsenodeids=[2,0,0]"
)
VALUES = f"nodes_values={floats(3)}"
VOTES = "{0}_treeids=[0,0], {0}_nodeids=[1,2], {0}_ids=[0,0], {0}_weights=[0.2,0.7]"

ML = [
    Use("float[b,n,f] x, int64[p,q] i", "y = ml.ArrayFeatureExtractor(x, i)", values={"i": (0, "f")}),
    Use("int64[f] x", "y = ml.ArrayFeatureExtractor(x, [0, 2])", needs="f >= 3"),
    Use(TABLE, "y = ml.Binarizer<threshold=0.5>(x)"),
    Use("int64[n,f] x", 'y = ml.CategoryMapper<cats_int64s=[1], cats_strings=["a"]>(x)'),
    Use("string[n] x", 'y = ml.CategoryMapper<cats_int64s=[1], cats_strings=["a"]>(x)', values={"x": words}),
    Use("int64[n,f] x, int64[n,g,2] z", "y = ml.FeatureVectorizer<inputdimensions=[2,5]>(x, z)"),
    Use("float[f] x", "y = ml.FeatureVectorizer<inputdimensions=[3]>(x)"),
    Use(TABLE, "y = ml.Imputer<imputed_value_floats=[1.0]>(x)"),
    Use("int64[n,2] x", "y = ml.Imputer<imputed_value_int64s=[1,2], replaced_value_int64=3>(x)"),
    Use("int64[n,f] x", 'y = ml.LabelEncoder<classes_strings=["a"]>(x)', ml=1),
    Use("string[n] x", 'y = ml.LabelEncoder<keys_strings=["a"], values_floats=[1.0]>(x)', ml=2, values={"x": words}),
    Use(TABLE, 'y = ml.LabelEncoder<keys_floats=[1.0], values_strings=["a"]>(x)', ml=3),
    Use(
        "string[n] x",
        'y = ml.LabelEncoder<keys_strings=["a"], values_tensor=int16[1] {3}, default_tensor=int16[1] {0}>(x)',
        ml=4,
        values={"x": words},
    ),
    Use("double[f] x", "y = ml.Normalizer(x)"),
    Use("int32[n,f] x", 'y = ml.Normalizer<norm="L2">(x)'),
    Use("int64[n,f] x", "y = ml.OneHotEncoder<cats_int64s=[1,2,3]>(x)"),
    Use("string[n] x", 'y = ml.OneHotEncoder<cats_strings=["a","b"]>(x)', values={"x": words}),
    Use("double[n,f] x", f"y = ml.Scaler<offset={floats(3)}, scale={floats(3)}>(x)", needs="f == 3"),
    Use(TABLE, f"y = ml.LinearRegressor<coefficients={floats(6)}, targets=2>(x)", needs="f == 3", only="f >= 3"),
    Use("float[3] x", f"y = ml.LinearRegressor<coefficients={floats(3)}>(x)"),
    Use(
        "int64[n,2] x",
        f'label, scores = ml.LinearClassifier<classlabels_strings=["a","b","c"], coefficients={floats(6)},'
        f"intercepts={floats(3)}>(x)",
    ),
    Use(
        "float[2] x",
        f"label, scores = ml.LinearClassifier<classlabels_ints=[0,1], coefficients={floats(2)}, intercepts=[0.5]>(x)",
    ),
    Use(
        TABLE, f"y = ml.SVMRegressor<coefficients={floats(3)}, rho=[0.5], kernel_params={floats(3)}>(x)", needs="f == 3"
    ),
    Use(
        TABLE,
        f"y = ml.SVMRegressor<n_supports=2, support_vectors={floats(6)}, coefficients={floats(2)}, rho=[0.5],"
        f'kernel_type="RBF", kernel_params={floats(3)}>(x)',
        needs="f == 3",
    ),
    *(Use(TABLE, svm(classes), needs="f == 3") for classes in (2, 3, 4)),
    Use(TABLE, svm(4, f", prob_a={floats(6)}, prob_b={floats(6)}"), needs="f == 3"),
    Use(
        TABLE,
        f"label, scores = ml.SVMClassifier<classlabels_ints=[0,1,2,3], coefficients={floats(8)}, rho={floats(4)},"
        f"kernel_params={floats(3)}>(x)",
        needs="f == 2",
    ),
    Use(
        TABLE,
        f"y = ml.TreeEnsembleRegressor<n_targets=2, {STUMP}, {VALUES}, {VOTES.format('target')}>(x)",
        ml=1,
        needs="f >= 3",
    ),
    Use(
        "double[n,3] x",
        f"y = ml.TreeEnsembleRegressor<n_targets=1, {STUMP}, nodes_values_as_tensor=double[3] {{0,0,0}},"
        f"{VOTES.format('target')}>(x)",
    ),
    *(
        Use(
            TABLE,
            f"label, scores = ml.TreeEnsembleClassifier<{labels}, {STUMP}, {VALUES}, {VOTES.format('class')}>(x)",
            needs="f >= 3",
        )
        for labels in ("classlabels_int64s=[0,1]", 'classlabels_strings=["a","b","c"]')
    ),
    Use(
        "double[n,f] x",
        "y = ml.TreeEnsemble<n_targets=2, tree_roots=[0], nodes_featureids=[1], nodes_modes=uint8[1] {0},"
        "nodes_splits=double[1] {0}, nodes_truenodeids=[0], nodes_trueleafs=[1], nodes_falsenodeids=[1],"
        "nodes_falseleafs=[1], leaf_targetids=[0,1], leaf_weights=double[2] {1,2}>(x)",
        ml=5,
        needs="f >= 2",
    ),
]
