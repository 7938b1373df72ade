"""Programs on the topics of TensorFlow Probability's guides, at small sizes."""

import pytest
from comparing import compared, normal, tf

pytest.importorskip("tf_keras")
tfp = pytest.importorskip("tensorflow_probability")
tfd, tfb = tfp.distributions, tfp.bijectors
SEED = (1, 2)


def run(decorate, function, *arguments):
    return tf.nest.flatten(decorate(function, autograph=False)(*arguments))


@compared
def test_eight_schools_with_adaptive_hmc(decorate):
    def density(mean, spread, effects):
        prior = tfd.Normal(0.0, 10.0).log_prob(mean) + tfd.HalfCauchy(0.0, 5.0).log_prob(spread)
        return prior + tf.reduce_sum(tfd.StudentT(4.0, mean, spread).log_prob(effects) - (effects - normal(8)) ** 2)

    def sample():
        kernel = tfp.mcmc.HamiltonianMonteCarlo(density, 0.1, 3)
        kernel = tfp.mcmc.TransformedTransitionKernel(kernel, [tfb.Identity(), tfb.Softplus(), tfb.Identity()])
        kernel = tfp.mcmc.DualAveragingStepSizeAdaptation(kernel, 3)
        start = [tf.zeros([]), tf.ones([]), tf.zeros(8)]
        states = tfp.mcmc.sample_chain(6, start, kernel=kernel, trace_fn=None, seed=SEED)
        return states, tfp.mcmc.effective_sample_size(states[2] + normal(6, 8))

    return run(decorate, sample)


@compared
def test_gaussian_process_regression(decorate):
    def predict(scale):
        kernel = tfp.math.psd_kernels.MaternFiveHalves(1.0, scale)
        process = tfd.GaussianProcessRegressionModel(kernel, normal(3, 1), normal(6, 1), normal(6), 0.1)
        return tf.reduce_sum(process.mean() + process.stddev())

    return run(decorate, lambda scale: tfp.math.value_and_gradient(predict, scale), tf.constant(0.7))


@compared
def test_structural_time_series(decorate):
    def forecast(series):
        trend, season = tfp.sts.LocalLinearTrend(), tfp.sts.Seasonal(3)
        model = tfp.sts.Sum([trend, season]).make_state_space_model(9, [0.5, 0.1, 0.1, 0.2])
        return model.log_prob(series), model.posterior_marginals(series)

    return run(decorate, forecast, normal(9, 1))


@compared
def test_hidden_markov_model_of_counts(decorate):
    def decode(counts):
        steps = tfd.Categorical(probs=[[0.9, 0.1], [0.2, 0.8]])
        model = tfd.HiddenMarkovModel(tfd.Categorical([0.0, 0.0]), steps, tfd.Poisson([2.0, 30.0]), 6)
        return model.posterior_mode(counts), model.posterior_marginals(counts).probs_parameter(), model.sample(2, SEED)

    return run(decorate, decode, tf.constant([1.0, 3, 25, 31, 2, 0]))


@compared
def test_variational_inference(decorate):
    posterior = tfd.Gamma(*(tfp.util.TransformedVariable(2.0, tfb.Softplus()) for _ in range(2)))
    optimizer = pytest.importorskip("tf_keras").optimizers.legacy.Adam(0.05)

    def density(rate):
        return tfd.Exponential(1.0).log_prob(rate) + tfd.Poisson(rate).log_prob(4.0)

    return run(decorate, lambda: tfp.vi.fit_surrogate_posterior(density, posterior, optimizer, 5, seed=SEED))


@compared
def test_covariance_with_a_wishart_prior(decorate):
    def draw(points):
        precision = tfd.WishartTriL(4.0, tf.eye(3)).sample(seed=SEED)
        correlation = tfd.LKJ(3, 2.0).sample(seed=SEED)
        likelihood = tfd.MultivariateNormalTriL(scale_tril=tf.linalg.cholesky(precision)).log_prob(points)
        return likelihood, tfd.LKJ(3, 2.0).log_prob(correlation), tf.linalg.eigvalsh(precision)

    return run(decorate, draw, normal(5, 3))


@compared
def test_generalized_linear_model(decorate):
    def fit(x, y):
        return tfp.glm.fit(x, y, tfp.glm.BernoulliNormalCDF(), l2_regularizer=0.1, maximum_iterations=5)[:2]

    return run(decorate, fit, normal(30, 3), tf.cast(normal(30) > 0, tf.float32))


@compared
def test_joint_distribution(decorate):
    @tfd.JointDistributionCoroutineAutoBatched
    def model():
        weights = yield tfd.Dirichlet(tf.ones(3))
        rate = yield tfd.Beta(2.0, 3.0)
        yield tfd.Binomial(20.0, probs=rate)
        yield tfd.Multinomial(5.0, probs=weights)
        yield tfd.NegativeBinomial(4.0, probs=rate)

    def draw():
        sample = model.sample(3, SEED)
        return sample, model.log_prob(sample)

    return run(decorate, draw)


@compared
def test_gaussian_copula(decorate):
    def density(points):
        margins = [tfd.Kumaraswamy(2.0, 2.0), tfd.Gumbel(0.0, 1.0), tfd.Beta(2.0, 3.0)]
        uniform = tf.stack([each.cdf(points[:, axis]) for axis, each in enumerate(margins)], 1)
        joint = tfd.MultivariateNormalTriL(scale_tril=tfb.CorrelationCholesky()([0.3, -0.2, 0.5]))
        return tfb.NormalCDF()(joint).log_prob(uniform)

    return run(decorate, lambda x: tfp.math.value_and_gradient(density, x), tf.sigmoid(normal(4, 3)))


@compared
def test_optimizers_without_gradients(decorate):
    def bowl(x):
        return tf.reduce_sum((x - 1) ** 2, -1)

    def minimize(start):
        simplex = tfp.optimizer.nelder_mead_minimize(bowl, initial_vertex=start, max_iterations=20)
        root = tfp.math.find_root_chandrupatla(lambda x: tf.math.bessel_i0(x) - 2, 0.0, 4.0)
        return simplex.position, root.estimated_root

    return run(decorate, minimize, normal(2))


@compared
def test_mixture_on_a_circle(decorate):
    def draw():
        mixture = tfd.MixtureSameFamily(tfd.Categorical([0.0, 1.0]), tfd.VonMises([0.0, 2.0], [1.0, 4.0]))
        angles = mixture.sample(20, SEED)
        edges = tfp.stats.quantiles(angles, 4)
        return mixture.log_prob(angles), tfp.stats.histogram(angles, edges), tfp.stats.auto_correlation(angles)

    return run(decorate, draw)
