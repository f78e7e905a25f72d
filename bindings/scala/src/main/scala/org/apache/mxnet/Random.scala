package org.apache.mxnet

/** The library's random numbers. `NDArray.random` has every distribution. */
object Random:
  /** Seeds every device. */
  def seed(seedState: Int): Unit = Native.call("MXRandomSeed", seedState)

  /** Fills `out`, or else a new array of `shape`, from `low` until `high`. */
  def uniform(
      low: Double,
      high: Double,
      shape: Shape = null,
      ctx: Context = null,
      out: NDArray = null
  ): NDArray = draw("_random_uniform", Map("low" -> low, "high" -> high), shape, ctx, out)

  /** As `uniform`, with the mean `loc` and the standard deviation `scale`. */
  def normal(
      loc: Double,
      scale: Double,
      shape: Shape = null,
      ctx: Context = null,
      out: NDArray = null
  ): NDArray = draw("_random_normal", Map("loc" -> loc, "scale" -> scale), shape, ctx, out)

  private def draw(
      operator: String,
      parameters: Map[String, Any],
      shape: Shape,
      ctx: Context,
      out: NDArray
  ): NDArray =
    require(shape != null || out != null, "a draw needs a shape, or an array as out")
    val placed = parameters ++ Map("shape" -> shape, "ctx" -> ctx)
    NDArray.invoke(operator, Nil, placed, Option(out).toSeq).head
