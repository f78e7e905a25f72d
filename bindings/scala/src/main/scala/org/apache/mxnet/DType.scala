package org.apache.mxnet

import scala.annotation.static

/** The type of an array's elements. `id` is the C API's code, and `name` is what operators take. */
final case class DType private (name: String, id: Int, numOfBytes: Int):
  override def toString: String = name

// Not an enum, whose constants Java may find null, depending on which class was loaded first.
object DType:
  @static val Float32: DType = new DType("float32", 0, 4)
  @static val Float64: DType = new DType("float64", 1, 8)
  @static val Float16: DType = new DType("float16", 2, 2)
  @static val UInt8: DType = new DType("uint8", 3, 1)
  @static val Int32: DType = new DType("int32", 4, 4)
  @static val Int8: DType = new DType("int8", 5, 1)
  @static val Int64: DType = new DType("int64", 6, 8)
  @static val Bool: DType = new DType("bool", 7, 1)
  @static val BFloat16: DType = new DType("bfloat16", 12, 2)
  @static val Unknown: DType = new DType("unknown", -1, 0)

  /** For programs that import `DType.DType`. */
  type DType = org.apache.mxnet.DType

  val values: Seq[DType] =
    Seq(Float32, Float64, Float16, UInt8, Int32, Int8, Int64, Bool, BFloat16, Unknown)

  def apply(id: Int): DType = find(_.id == id, s"the code $id")
  def withName(name: String): DType = find(_.name == name, s"the name '$name'")

  private def find(matches: DType => Boolean, what: => String): DType =
    values.find(matches).getOrElse(throw IllegalArgumentException(s"no dtype has $what"))
