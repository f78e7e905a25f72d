package org.apache.mxnet
package infer

import java.awt.color.ColorSpace
import java.awt.image.BufferedImage

/** Turns a pixel's value `x`, from 0 to 255, into `(x - mean) / std`. Each list has one number, or
  * one for each channel.
  */
final case class Normalization(mean: Seq[Float] = Seq(0f), std: Seq[Float] = Seq(1f)):
  require(mean.forall(_.isFinite), s"mean must be finite, got ${mean.mkString(", ")}")
  require(std.forall(x => x > 0 && x.isFinite), s"std must be above 0, got ${std.mkString(", ")}")

  /** For Java. */
  def this(mean: Array[Float], std: Array[Float]) = this(mean.toSeq, std.toSeq)

object Normalization:
  /** Leaves the values from 0 to 255. */
  val Raw: Normalization = Normalization(Seq(0f), Seq(1f))

  /** What the models of Gluon's zoo and of GluonCV were trained with. */
  val ImageNet: Normalization =
    Normalization(Seq(123.675f, 116.28f, 103.53f), Seq(58.395f, 57.12f, 57.375f))

/** Makes batches of images for a model's one input. */
private[infer] final class ImageInput(inputs: Seq[DataDesc], normalization: Normalization):
  require(inputs.size == 1, s"a model of images needs one descriptor, got ${inputs.size}")
  private val desc = inputs.head
  private val layout = if desc.layout == Layout.UNDEFINED then Layout.NCHW else desc.layout
  require(
    desc.shape.length == 4 && layout.sorted == Layout.NCHW.sorted,
    s"$desc does not describe images; expected four axes, such as NCHW or NHWC"
  )
  val width: Int = desc.shape(layout.indexOf('W'))
  val height: Int = desc.shape(layout.indexOf('H'))
  private val channels = desc.shape(layout.indexOf('C'))
  require(channels == 1 || channels == 3, s"$desc has $channels channels as $layout, not 1 or 3")
  require(width > 0 && height > 0, s"$desc needs a height and a width, to resize images to")
  for values <- Seq(normalization.mean, normalization.std) do
    require(
      values.size == 1 || values.size == channels,
      s"$normalization has ${values.size} numbers for $channels channels"
    )

  def batch(images: Iterable[BufferedImage], dtype: DType): NDArray = ResourceScope.using():
    def vector(values: Seq[Float]) =
      NDArray.array(values.toArray, Shape(values.size), Context.cpu())
    val pixels = images.toSeq.map(ImageInput.resized(_, width, height))
    val rgb = NDArray.invoke("stack", pixels).head.asType(DType.Float32)
    val kept =
      if channels == 3 then rgb
      else // Luma by BT.601, in whole thousandths so that a grey pixel keeps its value exactly.
        val weighted = rgb * vector(Seq(299f, 587f, 114f))
        NDArray.invoke("sum", Seq(weighted), Map("axis" -> 3, "keepdims" -> true)).head / 1000
    val normal = (kept - vector(normalization.mean)) / vector(normalization.std)
    val axes = Shape(layout.toSeq.map(Layout.NHWC.indexOf(_)))
    NDArray.invoke("transpose", Seq(normal), Map("axes" -> axes)).head.asType(dtype)

private[infer] object ImageInput:
  /** RGB as uint8, of the shape (height, width, 3). Alpha is dropped, as `Image.imRead` does. */
  def resized(image: BufferedImage, width: Int, height: Int): NDArray = ResourceScope.using():
    require(image != null, "the image is null, which ImageIO.read gives for an unknown format")
    val pixels = NDArray.array(rgb(image), Shape(image.getHeight, image.getWidth, 3), Context.cpu())
    if image.getWidth == width && image.getHeight == height then pixels
    else Image.imResize(pixels, width, height)

  private def rgb(image: BufferedImage): Array[Byte] =
    val width = image.getWidth
    val bytes = new Array[Byte](Math.multiplyExact(3 * width, image.getHeight))
    val isGrey = image.getColorModel.getColorSpace.getType == ColorSpace.TYPE_GRAY
    for y <- 0 until image.getHeight do
      val row = if isGrey then greyRow(image, y) else image.getRGB(0, y, width, 1, null, 0, width)
      for x <- 0 until width do
        val at = 3 * (y * width + x)
        bytes(at) = (row(x) >> 16).toByte
        bytes(at + 1) = (row(x) >> 8).toByte
        bytes(at + 2) = row(x).toByte
    bytes

  // Java takes grey samples for linear light, so getRGB would brighten 128 to 188.
  private def greyRow(image: BufferedImage, y: Int): Array[Int] =
    val components = new Array[Float](image.getColorModel.getNumComponents)
    Array.tabulate(image.getWidth): x =>
      val pixel = image.getRaster.getDataElements(x, y, null)
      val level = image.getColorModel.getNormalizedComponents(pixel, components, 0)(0)
      (level * 255).round.max(0).min(255) * 0x010101
