package org.apache.mxnet

import java.util.Locale
import scala.util.control.NonFatal

/** Gives parameters their first values. A subclass defines `initWeight`. */
abstract class Initializer:
  /** Fills `arr` by the end of its name: a `weight` with this initializer's values, a `gamma` or a
    * variance with ones, and a `bias`, `beta` or mean with zeros.
    */
  def apply(name: String, arr: NDArray): Unit =
    def endsWith(endings: String*) = endings.exists(name.endsWith)
    if endsWith("weight") then initWeight(name, arr)
    else if endsWith("bias") then initBias(name, arr)
    else if endsWith("gamma") then initGamma(name, arr)
    else if endsWith("beta") then initBeta(name, arr)
    else if endsWith("moving_mean", "moving_inv_var", "moving_avg", "min") then arr.set(0f)
    else if endsWith("moving_var", "max") then arr.set(1f)
    else initDefault(name, arr)

  /** As the other `apply`, unless the variable's `attrs` name its own initializer in `__init__`. */
  final def apply(name: String, arr: NDArray, attrs: Map[String, String]): Unit =
    attrs.get("__init__").filter(_.nonEmpty) match
      case Some(own) => Initializer.parse(name, own).initWeight(name, arr)
      case None      => apply(name, arr)

  protected def initWeight(name: String, arr: NDArray): Unit
  protected def initBias(name: String, arr: NDArray): Unit = arr.set(0f)
  protected def initGamma(name: String, arr: NDArray): Unit = arr.set(1f)
  protected def initBeta(name: String, arr: NDArray): Unit = arr.set(0f)

  protected def initDefault(name: String, arr: NDArray): Unit =
    throw IllegalArgumentException(
      s"cannot tell how to initialize $name: end its name with weight, bias, gamma or beta, " +
        "or give its variable an __init__ attribute"
    )

object Initializer:
  /** Reads `__init__`: a name, or JSON such as `["normal", {"sigma": 0.1}]`. */
  private def parse(variable: String, text: String): Initializer =
    try
      val description =
        if text.startsWith("[") then ujson.read(text) else ujson.Arr(text, ujson.Obj())
      val unread = description(1).obj
      def number(key: String, default: Double) = unread.remove(key).fold(default)(_.num).toFloat
      def word(key: String, default: String) = unread.remove(key).fold(default)(_.str)
      val initializer = description(0).str.toLowerCase(Locale.ROOT) match
        case "zero" | "zeros" => Constant(0)
        case "one" | "ones"   => Constant(1)
        case "constant"       => Constant(unread.remove("value").get.num.toFloat)
        case "uniform"        => Uniform(number("scale", 0.07))
        case "normal"         => Normal(number("sigma", 0.01))
        case "bilinear"       => Bilinear()
        case "lstmbias"       => LSTMBias(number("forget_bias", 1))
        case "xavier"         =>
          Xavier(word("rnd_type", "uniform"), word("factor_type", "avg"), number("magnitude", 3))
        case "msraprelu" =>
          val slope = number("slope", 0.25)
          Xavier("gaussian", word("factor_type", "avg"), 2 / (1 + slope * slope))
        case _ => throw IllegalArgumentException("there is no such initializer")
      require(unread.isEmpty, s"it has no argument ${unread.keys.head}")
      initializer
    catch
      case NonFatal(cause) =>
        val problem = s"cannot initialize $variable by its __init__, $text: ${cause.getMessage}"
        throw IllegalArgumentException(problem, cause)

/** Uses the first initializer whose regular expression matches the start of the name. */
class Mixed(patterns: Seq[String], initializers: Seq[Initializer]) extends Initializer:
  require(
    patterns.size == initializers.size,
    s"got ${patterns.size} patterns for ${initializers.size} initializers"
  )
  private val choices = patterns.map(_.r).zip(initializers)

  override def apply(name: String, arr: NDArray): Unit =
    choices.find((pattern, _) => pattern.findPrefixOf(name).nonEmpty) match
      case Some((_, initializer)) => initializer(name, arr)
      case None => throw IllegalArgumentException(s"no pattern matches $name; a last '.*' would")

  protected def initWeight(name: String, arr: NDArray): Unit = apply(name, arr)

/** Fills weights with `value`. */
class Constant(value: Float) extends Initializer:
  protected def initWeight(name: String, arr: NDArray): Unit = arr.set(value)

/** Draws weights uniformly between `-scale` and `scale`. */
class Uniform(scale: Float = 0.07f) extends Initializer:
  protected def initWeight(name: String, arr: NDArray): Unit =
    Random.uniform(-scale, scale, out = arr)

/** Draws weights from a normal distribution with mean 0 and standard deviation `sigma`. */
class Normal(sigma: Float = 0.01f) extends Initializer:
  protected def initWeight(name: String, arr: NDArray): Unit = Random.normal(0, sigma, out = arr)

/** Draws weights at the scale `sqrt(magnitude / fan)` (Glorot and Bengio, 2010).
  *
  * The scale is the bound if `rndType` is "uniform", and the standard deviation if it is
  * "gaussian". `factorType` picks the fan: "in", "out", or their mean, "avg".
  */
class Xavier(rndType: String = "uniform", factorType: String = "avg", magnitude: Float = 3)
    extends Initializer:
  require(Set("uniform", "gaussian")(rndType), s"rndType is $rndType; use uniform or gaussian")
  require(Set("in", "out", "avg")(factorType), s"factorType is $factorType; use in, out or avg")

  protected def initWeight(name: String, arr: NDArray): Unit =
    val sizes = arr.shape.toVector
    require(sizes.size >= 2, s"Xavier needs two axes or more, but $name has shape ${arr.shape}")
    val channels = factorType match
      case "in"  => sizes(1).toDouble
      case "out" => sizes(0).toDouble
      case _     => (sizes(0) + sizes(1)) / 2.0
    val scale = math.sqrt(magnitude / (channels * sizes.drop(2).product).max(1))
    if rndType == "uniform" then Random.uniform(-scale, scale, out = arr)
    else Random.normal(0, scale, out = arr)

/** Fills the kernels of a transposed convolution so that it upsamples bilinearly. */
class Bilinear extends Initializer:
  protected def initWeight(name: String, arr: NDArray): Unit =
    require(arr.shape.length == 4, s"Bilinear needs four axes, but $name has shape ${arr.shape}")
    val (height, width) = (arr.shape(2), arr.shape(3))
    // The width alone sets the triangle that serves both directions.
    val radius = (width + 1) / 2
    val peak = radius - (if radius % 2 == 1 then 1f else 0.5f)
    def triangle(position: Int) = 1 - (position - peak).abs / radius
    arr.set(Array.tabulate(arr.size)(i => triangle(i / width % height) * triangle(i % width)))

/** Sets an LSTM's bias to `forgetBias` for the forget gate, the second of four, else to zero. */
class LSTMBias(forgetBias: Float = 1f) extends Initializer:
  protected def initWeight(name: String, arr: NDArray): Unit =
    val gate = arr.size / 4
    arr.set(Array.tabulate(arr.size)(i => if i >= gate && i < 2 * gate then forgetBias else 0f))

  override protected def initBias(name: String, arr: NDArray): Unit = initWeight(name, arr)
