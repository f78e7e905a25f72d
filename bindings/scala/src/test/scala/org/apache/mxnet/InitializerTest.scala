package org.apache.mxnet

import org.junit.jupiter.api.Assertions.assertEquals
import org.junit.jupiter.api.Test

class InitializerTest extends Checks:
  private def filled(initializer: Initializer, name: String, own: String = "")(dims: Int*) =
    val array = NDArray.full(Shape(dims), 7)
    initializer(name, array, Map("__init__" -> own))
    array

  private def spreads(initializer: Initializer, deviation: Double, own: String = ""): Unit =
    Random.seed(1)
    val values = filled(initializer, "weight", own)(100, 20, 2, 2).toFloat64Array
    assertEquals(deviation, math.sqrt(values.map(x => x * x).sum / values.length), deviation / 30)

  @Test def weightsHaveTheirScale(): Unit =
    spreads(Uniform(), 0.07 / math.sqrt(3))
    spreads(Normal(), 0.01)
    spreads(Xavier(), math.sqrt(1.0 / 240))
    spreads(Xavier("gaussian", "in", 2), math.sqrt(2.0 / 80))
    spreads(Xavier("gaussian", "out", 2), math.sqrt(2.0 / 400))
    refuses("two axes")(filled(Xavier(), "weight")(3))
    refuses("factorType")(Xavier(factorType = "both"))

  @Test def theEndOfANameDecides(): Unit =
    val names = Seq("a_weight", "a_bias", "a_gamma", "a_beta", "a_moving_mean", "a_moving_var")
    holds(NDArray.concatenate(names.map(filled(Constant(5), _)(1))), 5, 0, 1, 0, 0, 1)
    refuses("initialize slope")(filled(Constant(5), "slope")(1))

  @Test def mixedTakesTheFirstMatch(): Unit =
    val mixed = Mixed(List("b", "[ab]"), List(Constant(1), Constant(2)))
    holds(filled(mixed, "b_weight")(1), 1)
    holds(filled(mixed, "ab_weight")(1), 2)
    refuses("no pattern")(filled(mixed, "cb_weight")(1))

  @Test def aVariablesOwnInitializerWins(): Unit =
    def own(text: String)(dims: Int*) = filled(Constant(5), "x_gamma", text)(dims*)
    holds(own("zeros")(1), 0)
    holds(own("""["Constant", {"value": 0.25}]""")(1), 0.25f)
    holds(own("""["lstmbias", {"forget_bias": 2}]""")(4), 0, 2, 0, 0)
    holds(own("""["bilinear", {}]""")(1, 1, 1, 4), 0.0625f, 0.1875f, 0.1875f, 0.0625f)
    spreads(Constant(5), 0.5, """["normal", {"sigma": 0.5}]""")
    refuses("no such initializer")(own("<Xavier object>")(1))
    refuses("no argument mu")(own("""["normal", {"mu": 1}]""")(1))
