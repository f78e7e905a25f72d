package org.apache.mxnet

import scala.collection.immutable.ListMap
import scala.language.implicitConversions

/** The meaning of each axis: N for the batch, C for channels, H and W, and T for time. */
object Layout:
  val UNDEFINED = "__undefined__"
  val NCHW = "NCHW"
  val NHWC = "NHWC"
  val NTC = "NTC"
  val TNC = "TNC"
  val NT = "NT"
  val N = "N"

/** Describes one input of a model. */
final case class DataDesc(
    name: String,
    shape: Shape,
    dtype: DType = DType.Float32,
    layout: String = Layout.UNDEFINED
):
  require(
    layout == Layout.UNDEFINED || layout.length == shape.length,
    s"$name has the shape $shape, whose axes do not match the layout $layout"
  )

  def this(name: String, shape: Shape) = this(name, shape, DType.Float32, Layout.UNDEFINED)

  override def toString: String = s"DataDesc[$name,$shape,$dtype,$layout]"

object DataDesc:
  /** Where N is in the layout. Without a layout, the batch is the first axis. */
  def getBatchAxis(layout: Option[String]): Int =
    layout.filter(_ != Layout.UNDEFINED).fold(0): axes =>
      require(axes.contains('N'), s"the layout $axes has no batch axis N")
      axes.indexOf('N')

  implicit def ListMap2Descs(shapes: ListMap[String, Shape]): IndexedSeq[DataDesc] =
    if shapes == null then null else shapes.toIndexedSeq.map(DataDesc(_, _))

  private[mxnet] def shapes(descs: Seq[DataDesc]): ListMap[String, Shape] =
    ListMap.from(descs.map(desc => desc.name -> desc.shape))
