"""Functions of one value, and those that normalise a row."""


def _scores(case):
    shape = [case.between(1, 20), case.pick(1, 2, 10, 12, 100)]
    return case.flowing(shape, case.scaling(case.spread(0.05, 10))), shape


def l2_normalization(case):
    source, shape = _scores(case)
    case.operator("L2_NORMALIZATION", [source], case.flowing(shape, (1 / 128, 0)), "L2Norm")


def softmax(case):
    source, shape = _scores(case)
    output = case.flowing(shape, case.unit_scaling(256, -128))
    if case.dtype == "int8" and case.pick(True, False, False):
        output = case.tensor(shape, "int16", 1 / 65536, -32768)
    case.operator("SOFTMAX", [source], output, "Softmax", beta=case.pick(1.0, 1.0, 0.4))


def log_softmax(case):
    source, shape = _scores(case)
    case.operator("LOG_SOFTMAX", [source], case.flowing(shape, (1 / 16, 127)))


def _function(case, kind, output_scaling, *options, **fields):
    scaling = case.scaling(case.spread(0.05, 10))
    if case.dtype == "int16":
        scaling = case.pick(scaling, scaling, (2**-12, 0), (2**-11, 0))
    source = case.flowing([1, 600], scaling)
    wider = case.scaling(scaling[0] * (256 if case.dtype == "int16" else 1))
    output = case.flowing([1, 600], output_scaling or case.pick(scaling, wider, wider))
    case.operator(kind, [source], output, *options, **fields)


def logistic(case):
    _function(case, "LOGISTIC", case.unit_scaling(256, -128))


def tanh(case):
    _function(case, "TANH", case.unit_scaling(128, 0))


def leaky_relu(case):
    _function(case, "LEAKY_RELU", None, "LeakyRelu", alpha=case.pick(0.01, 0.2, 0.3, -0.5))


def absolute(case):
    _function(case, "ABS", None)


def elu(case):
    _function(case, "ELU", None)


def gelu(case):
    _function(case, "GELU", None, "Gelu", approximate=case.pick(True, False))


def hard_swish(case):
    _function(case, "HARD_SWISH", None)


def relu(case):
    _function(case, "RELU", None)


def relu6(case):
    scaling = case.scaling(0.08)
    source = case.flowing([1, 600], scaling)
    case.operator("RELU6", [source], case.flowing([1, 600], scaling))


def other_relus(case):
    source = case.flowing([1, 600], case.scaling(0.01))
    case.outputs = [
        case.operator(kind, [source], case.flowing([1, 600], case.scaling(0.01)))
        for kind in ("RELU_N1_TO_1", "RELU_0_TO_1")
    ]


def inverse_square_root(case):
    source = case.flowing([1, 600], (case.spread(0.05, 30), -128))
    case.operator("RSQRT", [source], case.flowing([1, 600], (case.spread(0.01, 3), -128)))


def exponential_and_logarithm(case):
    source = case.flowing([1, 600], case.scaling(0.02))
    power = case.operator("EXP", [source], case.flowing([1, 600], case.scaling()))
    logarithm = case.operator("LOG", [power], case.flowing([1, 600], case.scaling(0.02)))
    case.outputs = [power, logarithm]


def float_functions(case):
    source = case.flowing([1, 300], ())
    case.outputs = [
        case.operator(kind, [source], case.flowing([1, 300], ()))
        for kind in ("SQRT", "CEIL", "FLOOR", "NEG", "ROUND", "SQUARE")
    ]
