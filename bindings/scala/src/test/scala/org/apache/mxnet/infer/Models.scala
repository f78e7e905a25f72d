package org.apache.mxnet
package infer

import java.awt.image.BufferedImage
import java.nio.file.{Files, Path}

/** Small models whose answers can be worked out. Each is saved, and gives its prefix. */
object Models:
  private def save(folder: Path, epoch: Int, symbol: Symbol, params: (String, NDArray)*): String =
    val prefix = Files.createDirectories(folder).resolve("model").toString
    Model.saveCheckpoint(prefix, epoch, symbol, params.toMap, Map.empty)
    prefix

  private def data = Symbol.Variable("data")

  /** From (a, b) to (a + 2b, 3a + 4b, a - b), under a loss whose label is never given. */
  def linear(folder: Path): String =
    val dense =
      Symbol.api.FullyConnected(Some(data), num_hidden = 3, no_bias = Some(true), name = "f")
    val weight = NDArray.array(Array[Float](1, 2, 3, 4, 1, -1), Shape(3, 2))
    val loss = Symbol.api.LinearRegressionOutput(Some(dense), name = "y")
    save(folder, 0, loss, "f_weight" -> weight)

  /** Its scores are its input. */
  def identity(folder: Path): String = save(folder, 0, Symbol.api.flatten(Some(data)))

  /** For 16 by 8 pixels from 0 to 1: a quarter that is red is of class 0, and a green one of 1. */
  def detector(folder: Path, epoch: Int, likeGluonCV: Boolean): String =
    def node(operator: String, inputs: Symbol*)(parameters: (String, Any)*) =
      Symbol.create(operator, inputs, parameters.toMap)
    val cell = Shape(4, 8)
    val quarters = node("Pooling", data)("kernel" -> cell, "stride" -> cell, "pool_type" -> "avg")
    val scores = node("Convolution", quarters, Symbol.Variable("w"))(
      "kernel" -> Shape(1, 1), "num_filter" -> 3, "no_bias" -> true
    )
    val anchors = node("_contrib_MultiBoxPrior", quarters)("sizes" -> Seq(0.5))
    val offsets = node("flatten", node("Concat", scores, quarters)("dim" -> 1))() * 0
    val rows = node(
      "_contrib_MultiBoxDetection",
      node("reshape", scores)("shape" -> Shape(0, 3, -1)),
      node("slice_axis", offsets)("axis" -> 1, "begin" -> 0, "end" -> 16),
      anchors
    )()
    def columns(begin: Int, end: Int) =
      node("slice_axis", rows)("axis" -> 2, "begin" -> begin, "end" -> end)
    val pixels = node("Concat", (2 to 5).map(i => columns(i, i + 1) * (16 >> i % 2))*)("dim" -> 2)
    val outputs = if likeGluonCV then Symbol.Group(columns(0, 1), columns(1, 2), pixels) else rows
    val weight = NDArray.array(Array[Float](0, 0, 0, 1, 0, 0, 0, 1, 0), Shape(3, 3, 1, 1))
    save(folder, epoch, outputs, "w" -> weight)

  /** Red at 0.8 in the top left quarter, and green at 1 in the bottom right. */
  def scene(width: Int, height: Int): BufferedImage =
    val image = BufferedImage(width, height, BufferedImage.TYPE_3BYTE_BGR)
    for x <- 0 until width / 2; y <- 0 until height / 2 do
      image.setRGB(x, y, 0xcc0000)
      image.setRGB(width - 1 - x, height - 1 - y, 0x00ff00)
    image
