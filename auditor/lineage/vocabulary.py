"""What the names in the common libraries mean. Classes and functions go by the last part of their name."""

import re
import sys


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SELECTOR = re.compile(
    r"Select(KBest|Percentile|Fpr|Fdr|Fwe|FromModel|By\w+)|GenericUnivariateSelect|RFE(CV)?|Boruta\w*|\w*ReliefF?"
    r"|\w+FeatureSelector|\w*FeatureSelectionCV|RecursiveFeature\w+|Randomized(Lasso|LogisticRegression)|MRMR"
)
SUPERVISED_TRANSFORM = re.compile(
    r"(Target|Mean|WOE|WoE|CatBoost|LeaveOneOut|JamesStein|MEstimate|GLMM)Encoder|LinearDiscriminantAnalysis|LDA"
    r"|PLS\w+|CCA|NeighborhoodComponentsAnalysis"
)
LABEL_FREE_TRANSFORM = re.compile(
    r"\w*(Scaler|Imputer|PCA|ICA|NMF|KMeans)|(Quantile|Power|Tfidf)Transformer|(Tfidf|Count)Vectorizer|TruncatedSVD"
    r"|KBinsDiscretizer|VarianceThreshold|FactorAnalysis|TSNE|UMAP|Isomap|LocallyLinearEmbedding|Winsorizer|Nystroem"
    r"|LatentDirichletAllocation|FeatureAgglomeration|GaussianMixture|SplineTransformer|Count(Frequency)?Encoder|MissForest"
)
# These fit nothing but a list of categories, or only hold other steps.
STATELESS = re.compile(
    r"(Label|OneHot|Ordinal|Binary|Hashing|BaseN)Encoder|(Label|MultiLabel)?Binarizer|Normalizer|PolynomialFeatures"
    r"|FunctionTransformer|(Hashing|Dict)Vectorizer|FeatureHasher|MissingIndicator|\w+(Sampler|RandomProjection)"
    r"|Pipeline|ColumnTransformer|FeatureUnion|FrozenEstimator|make_(pipeline|union|column_transformer)|Tokenizer"
)
# Each column of these transforms' output is made from all of their input's.
MIXES_COLUMNS = re.compile(r"(Iterative|KNN)Imputer|MissForest")
AGGREGATING_SQL = re.compile(r"(?is)\bselect\b.*\b(group\s+by|over\s*\()")
RANDOM_THINNING = "RandomUnderSampler"
# Thinning one class at random leaves these as they are.
BALANCE_FREE_METRIC = re.compile(r"roc_auc\w*|roc_curve|recall(_score)?|balanced_accuracy(_score)?")
RESAMPLER = re.compile(
    r"\w*SMOTE\w*|ADASYN|RandomOverSampler|NearMiss|TomekLinks|\w+NearestNeighbours?|AllKNN|ClusterCentroids"
    r"|RandomUnderSampler|InstanceHardnessThreshold|NeighbourhoodCleaningRule|OneSidedSelection"
)
SEARCH = re.compile(r"\w*SearchCV|TunedThresholdClassifierCV|create_study")
SPLITTER = re.compile(r"\w*(KFold|ShuffleSplit)|TimeSeriesSplit|PredefinedSplit|Leave\w+Out")
METRIC = re.compile(
    r"\w+_(score|error|loss|deviance)|\w*confusion_matrix|classification_report\w*|matthews_corrcoef|crosstab"
    r"|precision_recall_fscore_support|from_predictions|concordance_index\w*|pearsonr|spearmanr|corrcoef"
)
DRAWING = re.compile(r"plot|hist|barh?|scatter|annotate|text|ax[hv]line|set_(title|[xy]\w+)")
EARLY_STOPPING = re.compile(r"EarlyStop\w*|early_stop\w*|od_wait")

IDLE_SETTINGS = {"strategy": ("constant",), "k": ("all",), "percentile": (100,), "monitor": ("loss", "acc", "accuracy")}

EPOCH_METRICS = _words("loss acc accuracy auc mae")
FAMILIAR_MODULES = sys.stdlib_module_names | _words(
    "numpy np pandas pd polars scipy sklearn imblearn statsmodels xgboost lightgbm catboost keras tensorflow tf torch "
    "nltk cv2 skimage PIL tqdm joblib"
)
RUNS_TEXT = _words("exec eval run_line_magic run_cell_magic run_path run_module")
WRITERS = _words("to_csv to_parquet to_excel")
COMPARISONS = _words("lt le gt ge ne")
CURVES = _words("roc_curve precision_recall_curve det_curve")
CROSS_VALIDATIONS = _words("cross_val_score cross_validate cross_val_predict permutation_test_score validation_curve")
FORMULA_MODELS = _words("OLS WLS GLS GLM Logit Probit MNLogit")
TABLE_CLASSES = _words("DataFrame Series DMatrix Dataset Pool TensorDataset DataLoader Tensor FloatTensor Counter")
FITS = _words("fit fit_generator partial_fit")
PREDICTIONS = _words(
    "predict predict_proba predict_log_proba decision_function predict_classes staged_predict staged_predict_proba"
)
RESAMPLINGS = _words("fit_resample fit_sample")
IMPORTANCES = _words(
    "coef_ feature_importances_ scores_ pvalues_ pvalues tvalues params support_ ranking_ get_support k_feature_idx_ "
    "k_feature_names_ get_score get_fscore feature_importance get_feature_importance"
)
FITTED_STATISTICS = _words("mean_ scale_ var_ statistics_ components_ labels_ data_min_ data_max_ cluster_centers_")
CHOSEN_SETTINGS = _words("best_params_ best_params best_index_ best_threshold_ best_iteration best_iteration_")
SELF_TUNED_SETTINGS = _words("alpha_ C_ l1_ratio_")
BEST_SCORES = _words("best_score_ best_value best_trial")
SUPERVISED_SCORES = _words(
    "f_classif f_regression r_regression chi2 mutual_info_classif mutual_info_regression mrmr_classif mrmr_regression"
)
ASSOCIATIONS = _words(
    "corr corrwith corrcoef cov pearsonr spearmanr kendalltau pointbiserialr ttest_ind mannwhitneyu ranksums f_oneway "
    "kruskal ks_2samp chi2_contingency fisher_exact linregress mutual_info_score roc_auc_score crosstab"
)
STATISTICS = _words(
    "mean median std var min max mode quantile percentile average nanmean nanmedian nanstd nanmin nanmax "
    "nanpercentile amin amax ptp describe value_counts mad iqr"
)
TOTALS = _words("sum nansum count count_nonzero size nunique any all norm")
AVERAGES = _words("mean median std var average nanmean describe")
AGGREGATIONS = _words("agg aggregate transform apply")
WHOLE_COLUMN_TRANSFORMS = _words(
    "scale minmax_scale robust_scale maxabs_scale quantile_transform power_transform zscore qcut winsorize"
)
EXTREMES = _words("max min amax amin nanmax nanmin")
PLACES_OF_EXTREMES = _words("argmax argmin idxmax idxmin nanargmax nanargmin")
SORTS = _words("sorted sort sort_values argsort nlargest nsmallest")
STRUCTURAL = _words("isnull isna notnull notna isnan duplicated rolling expanding ewm resample")
SHAPES = _words("shape size ndim dtype dtypes len unique nunique type isinstance info")
STACKS = _words("concat concatenate vstack row_stack append")
REPORTS = _words(
    "print pprint display info debug warning success metric "
    "write dump dumps log log_metric log_metrics echo to_csv to_json save"
)
BLANKS = _words("zeros_like empty_like ones_like full_like")
FACTORIES = _words("make_pipeline make_union make_column_transformer create_study early_stopping")
PLOTTING = _words("matplotlib pylab seaborn plotly plt sns")
ROW_INDEXERS = _words("loc iloc ix at iat")
