package org.apache.mxnet
package optimizer

/** What the built-in optimizers share. Below, `g` is the gradient once it has been rescaled and
  * limited to `clipGradient` in magnitude, where 0 sets no limit. `wd` is the weight decay.
  */
abstract class OperatorOptimizer private[optimizer] (
    learningRate: Float,
    wd: Float,
    clipGradient: Float,
    lrScheduler: LRScheduler,
    rescaleGradient: Float = 1f
) extends Optimizer:
  require(learningRate >= 0, s"learningRate must be 0 or more, got $learningRate")
  require(clipGradient >= 0, s"clipGradient must be 0 (for no limit) or more, got $clipGradient")
  if lrScheduler != null then lrScheduler.baseLR = learningRate

  /** Counts an update, and gives the parameters that all the update operators take. */
  protected final def beginStep(index: Int): Map[String, Float] =
    updateCount(index)
    Map(
      "lr" -> getLr(index, if lrScheduler == null then learningRate else lrScheduler(numUpdate)),
      "wd" -> getWd(index, wd),
      "rescale_grad" -> rescaleGrad * rescaleGradient,
      "clip_gradient" -> (if clipGradient > 0 then clipGradient else -1f)
    )

  protected final def step(operator: String, weight: NDArray, grad: NDArray, state: AnyRef)(
      parameters: Map[String, Float]
  ): Unit = NDArray.invoke(operator, weight +: grad +: arraysOf(state), parameters, Seq(weight))

  protected final def zerosLike(weight: NDArray, count: Int): Seq[NDArray] =
    Seq.fill(count)(NDArray.zeros(weight.shape, weight.context, weight.dtype))

  protected final def arraysOf(state: AnyRef): Seq[NDArray] = state.asInstanceOf[Seq[NDArray]]

/** Gradient descent: `velocity = momentum * velocity - lr * (g + wd * weight)` is added. */
class SGD(
    val learningRate: Float = 0.01f,
    momentum: Float = 0f,
    wd: Float = 0f,
    clipGradient: Float = 0f,
    lrScheduler: LRScheduler = null
) extends OperatorOptimizer(learningRate, wd, clipGradient, lrScheduler):
  /** For Java. */
  def this(learningRate: Float, momentum: Float) = this(learningRate, momentum, 0f, 0f, null)

  private[optimizer] def momentumOperator = "sgd_mom_update"

  def createState(index: Int, weight: NDArray): AnyRef =
    zerosLike(weight, if momentum == 0 then 0 else 1)

  def update(index: Int, weight: NDArray, grad: NDArray, state: AnyRef): Unit =
    if momentum == 0 then step("sgd_update", weight, grad, state)(beginStep(index))
    else step(momentumOperator, weight, grad, state)(beginStep(index) + ("momentum" -> momentum))

/** Gradient descent with Nesterov's momentum, which looks one step ahead. */
class NAG(
    learningRate: Float = 0.01f,
    momentum: Float = 0f,
    wd: Float = 0f,
    clipGradient: Float = 0f,
    lrScheduler: LRScheduler = null
) extends SGD(learningRate, momentum, wd, clipGradient, lrScheduler):
  override private[optimizer] def momentumOperator = "nag_mom_update"

/** Steps scaled by running means of the gradient and of its square (Kingma and Ba, 2015).
  *
  * After each update, `beta1` is multiplied by `decayFactor`.
  */
class Adam(
    val learningRate: Float = 0.001f,
    beta1: Float = 0.9f,
    beta2: Float = 0.999f,
    epsilon: Float = 1e-8f,
    decayFactor: Float = 1f,
    wd: Float = 0f,
    clipGradient: Float = 0f,
    lrScheduler: LRScheduler = null
) extends OperatorOptimizer(learningRate, wd, clipGradient, lrScheduler):
  /** For Java. */
  def this(learningRate: Float) = this(learningRate, 0.9f, 0.999f, 1e-8f, 1f, 0f, 0f, null)

  def createState(index: Int, weight: NDArray): AnyRef = zerosLike(weight, 2)

  def update(index: Int, weight: NDArray, grad: NDArray, state: AnyRef): Unit =
    val common = beginStep(index)
    val count = indexUpdateCount(index)
    val biasCorrection = math.sqrt(1 - math.pow(beta2, count)) / (1 - math.pow(beta1, count))
    step("adam_update", weight, grad, state):
      common ++ Map(
        "lr" -> (common("lr") * biasCorrection).toFloat,
        "beta1" -> (beta1 * math.pow(decayFactor, count - 1)).toFloat,
        "beta2" -> beta2,
        "epsilon" -> epsilon
      )

/** Steps divided by the root of the sum of all squared gradients (Duchi et al., 2011).
  *
  * Here and below, `rescaleGradient` multiplies the factor of `setRescaleGrad` or of a module.
  */
class AdaGrad(
    val learningRate: Float = 0.01f,
    rescaleGradient: Float = 1f,
    epsilon: Float = 1e-7f,
    wd: Float = 0f,
    clipGradient: Float = 0f,
    lrScheduler: LRScheduler = null
) extends OperatorOptimizer(learningRate, wd, clipGradient, lrScheduler, rescaleGradient):
  def createState(index: Int, weight: NDArray): AnyRef = zerosLike(weight, 1)

  def update(index: Int, weight: NDArray, grad: NDArray, state: AnyRef): Unit =
    step("_sparse_adagrad_update", weight, grad, state)(beginStep(index) + ("epsilon" -> epsilon))

/** Steps that need no learning rate (Zeiler, 2012). Its running means keep the share `rho`. */
class AdaDelta(
    rho: Float = 0.9f,
    rescaleGradient: Float = 1f,
    epsilon: Float = 1e-5f,
    wd: Float = 0f,
    clipGradient: Float = 0f
) extends OperatorOptimizer(1f, wd, clipGradient, null, rescaleGradient):
  def createState(index: Int, weight: NDArray): AnyRef = zerosLike(weight, 2)

  def update(index: Int, weight: NDArray, grad: NDArray, state: AnyRef): Unit =
    ResourceScope.using():
      val common = beginStep(index)
      val (gradSquare, changeSquare) = (arraysOf(state)(0), arraysOf(state)(1))
      val scaled = (if grad.isSparse then grad.toDense else grad) * common("rescale_grad")
      val g =
        if clipGradient > 0 then NDArray.api.clip(scaled, -clipGradient, clipGradient).head
        else scaled
      gradSquare.set(gradSquare * rho + g * g * (1.0 - rho))
      val change = g * NDArray.api.sqrt((changeSquare + epsilon) / (gradSquare + epsilon)).head
      changeSquare.set(changeSquare * rho + change * change * (1.0 - rho))
      step("sgd_update", weight, change, Nil)(Map("lr" -> 1f, "wd" -> common("wd")))

/** Steps divided by the root of a running mean of squared gradients, which keeps `gamma1`.
  *
  * If `centered`, the divisor is the gradient's standard deviation instead, and the steps have the
  * momentum `gamma2` (Graves, 2013). `clipWeights`, unless 0, limits the magnitude of the weights.
  */
class RMSProp(
    val learningRate: Float = 0.001f,
    rescaleGradient: Float = 1f,
    gamma1: Float = 0.9f,
    gamma2: Float = 0.9f,
    wd: Float = 0f,
    lrScheduler: LRScheduler = null,
    clipGradient: Float = 0f,
    epsilon: Float = 1e-8f,
    centered: Boolean = false,
    clipWeights: Float = 0f
) extends OperatorOptimizer(learningRate, wd, clipGradient, lrScheduler, rescaleGradient):
  require(centered || gamma2 == 0.9f, s"gamma2 is $gamma2, but only centered = true has momentum")

  def createState(index: Int, weight: NDArray): AnyRef =
    zerosLike(weight, if centered then 3 else 1)

  def update(index: Int, weight: NDArray, grad: NDArray, state: AnyRef): Unit =
    val limit = if clipWeights > 0 then clipWeights else -1f
    val parameters =
      beginStep(index) ++ Map("gamma1" -> gamma1, "epsilon" -> epsilon, "clip_weights" -> limit)
    if !centered then step("rmsprop_update", weight, grad, state)(parameters)
    else step("rmspropalex_update", weight, grad, state)(parameters + ("gamma2" -> gamma2))
