package org.apache.mxnet

/** The type of an array's elements. `id` is the C API's code, and `toString` the operators' name. */
enum DType(val id: Int, val numOfBytes: Int) extends java.lang.Enum[DType]:
  case Float32 extends org.apache.mxnet.DType(0, 4)
  case Float64 extends org.apache.mxnet.DType(1, 8)
  case Float16 extends org.apache.mxnet.DType(2, 2)
  case UInt8 extends org.apache.mxnet.DType(3, 1)
  case Int32 extends org.apache.mxnet.DType(4, 4)
  case Int8 extends org.apache.mxnet.DType(5, 1)
  case Int64 extends org.apache.mxnet.DType(6, 8)
  case Bool extends org.apache.mxnet.DType(7, 1)
  case BFloat16 extends org.apache.mxnet.DType(12, 2)
  case Unknown extends org.apache.mxnet.DType(-1, 0)

  override def toString: String = name.toLowerCase(java.util.Locale.ROOT)

object DType:
  /** For programs that import `DType.DType`. */
  type DType = org.apache.mxnet.DType

  def apply(id: Int): DType = find(_.id == id, s"the code $id")
  def withName(name: String): DType = find(_.toString == name, s"the name '$name'")

  private def find(matches: DType => Boolean, what: => String): DType =
    values.find(matches).getOrElse(throw IllegalArgumentException(s"no dtype has $what"))
