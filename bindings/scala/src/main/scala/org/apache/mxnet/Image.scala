package org.apache.mxnet

import java.awt.image.BufferedImage
import java.io.InputStream

/** Images as arrays of shape (height, width, channels). A `flag` is 1 for colour, or 0 for grey. */
object Image:
  /** Reads a file as uint8, by default in colour and in RGB order. */
  def imRead(
      filename: String,
      flag: Option[Int] = None,
      to_rgb: Option[Boolean] = None,
      out: Option[NDArray] = None
  ): NDArray =
    val parameters = Map("filename" -> filename, "flag" -> flag, "to_rgb" -> to_rgb)
    NDArray.invoke("_cvimread", Nil, parameters, out.toSeq).head

  def imRead(filename: String): NDArray = imRead(filename, None)

  /** As `imRead`, from the contents of a file. It leaves a stream open. */
  def imDecode(
      buf: Array[Byte] | InputStream,
      flag: Int = 1,
      to_rgb: Boolean = true,
      out: Option[NDArray] = None
  ): NDArray = ResourceScope.using():
    val bytes = buf match
      case contents: Array[Byte] => contents
      case stream: InputStream   => stream.readAllBytes()
    require(bytes.nonEmpty, "the image has no bytes")
    val encoded = NDArray.array(bytes, Shape(bytes.length), Context.cpu())
    val parameters = Map[String, Any]("flag" -> flag, "to_rgb" -> to_rgb)
    NDArray.invoke("_cvimdecode", Seq(encoded), parameters, out.toSeq).head

  def imDecode(buf: Array[Byte]): NDArray = imDecode(buf, 1)

  /** `interp` is 0 for nearest, 1 for bilinear (the default), 2 bicubic, 3 area and 4 Lanczos. */
  def imResize(
      src: NDArray,
      w: Int,
      h: Int,
      interp: Option[Int] = None,
      out: Option[NDArray] = None
  ): NDArray =
    val parameters = Map[String, Any]("w" -> w, "h" -> h, "interp" -> interp)
    NDArray.invoke("_cvimresize", Seq(src), parameters, out.toSeq).head

  def imResize(src: NDArray, w: Int, h: Int): NDArray = imResize(src, w, h, None)

  /** A copy of `w` by `h` pixels, whose top left corner is at `x0`, `y0`. */
  def fixedCrop(src: NDArray, x0: Int, y0: Int, w: Int, h: Int): NDArray =
    NDArray.image.crop(src, x = x0, y = y0, width = w, height = h).head

  /** A copy of an RGB image of uint8, for Java's graphics. */
  def toImage(src: NDArray): BufferedImage =
    val shape = src.shape
    require(
      src.dtype == DType.UInt8 && shape.length == 3 && shape(2) == 3,
      s"the image is ${src.dtype} $shape; expected uint8 (height,width,3)"
    )
    val image = BufferedImage(shape(1), shape(0), BufferedImage.TYPE_INT_RGB)
    image.getRaster.setPixels(0, 0, shape(1), shape(0), src.toIntArray)
    image
