package org.apache.mxnet

import scala.language.implicitConversions

/** The operators behind one sign: on two operands, and with a number on the right or the left.
  * These spellings give symbols the automatic names that they have in Python.
  */
private[mxnet] enum Binary(
    val broadcasting: String,
    val sameShapes: String,
    val scalarRight: String,
    val scalarLeft: String
):
  case Plus extends Binary("broadcast_add", "_Plus", "_PlusScalar", "_PlusScalar")
  case Minus extends Binary("broadcast_sub", "_Minus", "_MinusScalar", "_RMinusScalar")
  case Times extends Binary("broadcast_mul", "_Mul", "_MulScalar", "_MulScalar")
  case Divide extends Binary("broadcast_div", "_Div", "_DivScalar", "_RDivScalar")
  case Modulo extends Binary("broadcast_mod", "_Mod", "_ModScalar", "_RModScalar")
  case Power extends Binary("broadcast_power", "_Power", "_PowerScalar", "_rpower_scalar")
  case Maximum extends Binary("broadcast_maximum", "_Maximum", "_MaximumScalar", "_MaximumScalar")
  case Minimum extends Binary("broadcast_minimum", "_Minimum", "_MinimumScalar", "_MinimumScalar")
  case Equal extends Binary("broadcast_equal", "_equal", "_equal_scalar", "_equal_scalar")
  case NotEqual
      extends Binary("broadcast_not_equal", "_not_equal", "_not_equal_scalar", "_not_equal_scalar")
  case Greater extends Binary("broadcast_greater", "_greater", "_greater_scalar", "_lesser_scalar")
  case Lesser extends Binary("broadcast_lesser", "_lesser", "_lesser_scalar", "_greater_scalar")
  case AtLeast extends Binary(
    "broadcast_greater_equal", "_greater_equal", "_greater_equal_scalar", "_lesser_equal_scalar"
  )
  case AtMost extends Binary(
    "broadcast_lesser_equal", "_lesser_equal", "_lesser_equal_scalar", "_greater_equal_scalar"
  )

/** The arithmetic of arrays and symbols. Arrays broadcast; two symbols must have the same shape.
  * A comparison gives ones and zeros.
  */
abstract class Operand[T] private[mxnet] (handle: Handle) extends NativeObject(handle):
  private[mxnet] def combine(operation: Binary, other: T): T
  private[mxnet] def withScalar(operator: String, scalar: Double): T

  def +(other: T): T = combine(Binary.Plus, other)
  def +(other: Double): T = withScalar(Binary.Plus.scalarRight, other)
  def -(other: T): T = combine(Binary.Minus, other)
  def -(other: Double): T = withScalar(Binary.Minus.scalarRight, other)
  def *(other: T): T = combine(Binary.Times, other)
  def *(other: Double): T = withScalar(Binary.Times.scalarRight, other)
  def /(other: T): T = combine(Binary.Divide, other)
  def /(other: Double): T = withScalar(Binary.Divide.scalarRight, other)
  def %(other: T): T = combine(Binary.Modulo, other)
  def %(other: Double): T = withScalar(Binary.Modulo.scalarRight, other)
  def **(other: T): T = combine(Binary.Power, other)
  def **(other: Double): T = withScalar(Binary.Power.scalarRight, other)
  def >(other: T): T = combine(Binary.Greater, other)
  def >(other: Double): T = withScalar(Binary.Greater.scalarRight, other)
  def >=(other: T): T = combine(Binary.AtLeast, other)
  def >=(other: Double): T = withScalar(Binary.AtLeast.scalarRight, other)
  def <(other: T): T = combine(Binary.Lesser, other)
  def <(other: Double): T = withScalar(Binary.Lesser.scalarRight, other)
  def <=(other: T): T = combine(Binary.AtMost, other)
  def <=(other: Double): T = withScalar(Binary.AtMost.scalarRight, other)
  def unary_- : T = this * -1.0

  // The same in words, for Java.
  def add(other: T): T = this + other
  def add(other: Double): T = this + other
  def subtract(other: T): T = this - other
  def subtract(other: Double): T = this - other
  def multiply(other: T): T = this * other
  def multiply(other: Double): T = this * other
  def div(other: T): T = this / other
  def div(other: Double): T = this / other
  def mod(other: T): T = this % other
  def mod(other: Double): T = this % other

/** The functions of two operands that `NDArray` and `Symbol` share. */
abstract class OperandFunctions[T <: Operand[T]] private[mxnet] ():
  def power(left: T, right: T): T = left ** right
  def power(left: T, right: Double): T = left ** right
  def power(left: Double, right: T): T = right.withScalar(Binary.Power.scalarLeft, left)
  def maximum(left: T, right: T): T = left.combine(Binary.Maximum, right)
  def maximum(left: T, right: Double): T = left.withScalar(Binary.Maximum.scalarRight, right)
  def maximum(left: Double, right: T): T = maximum(right, left)
  def minimum(left: T, right: T): T = left.combine(Binary.Minimum, right)
  def minimum(left: T, right: Double): T = left.withScalar(Binary.Minimum.scalarRight, right)
  def minimum(left: Double, right: T): T = minimum(right, left)
  def equal(left: T, right: T): T = left.combine(Binary.Equal, right)
  def equal(left: T, right: Double): T = left.withScalar(Binary.Equal.scalarRight, right)
  def notEqual(left: T, right: T): T = left.combine(Binary.NotEqual, right)
  def notEqual(left: T, right: Double): T = left.withScalar(Binary.NotEqual.scalarRight, right)
  def greater(left: T, right: T): T = left > right
  def greater(left: T, right: Double): T = left > right
  def greaterEqual(left: T, right: T): T = left >= right
  def greaterEqual(left: T, right: Double): T = left >= right
  def lesser(left: T, right: T): T = left < right
  def lesser(left: T, right: Double): T = left < right
  def lesserEqual(left: T, right: T): T = left <= right
  def lesserEqual(left: T, right: Double): T = left <= right

  /** The parameters of `_arange`. */
  protected def range(start: Double, stop: Option[Real], step: Double, repeat: Int, as: DType) =
    Map[String, Any](
      "start" -> start, "stop" -> stop, "step" -> step, "repeat" -> repeat, "dtype" -> as
    )

/** A number on the left of an operand, as in `1 - x`. */
final class LeftScalar private[mxnet] (value: Double):
  def +[T](other: Operand[T]): T = other.withScalar(Binary.Plus.scalarLeft, value)
  def -[T](other: Operand[T]): T = other.withScalar(Binary.Minus.scalarLeft, value)
  def *[T](other: Operand[T]): T = other.withScalar(Binary.Times.scalarLeft, value)
  def /[T](other: Operand[T]): T = other.withScalar(Binary.Divide.scalarLeft, value)
  def %[T](other: Operand[T]): T = other.withScalar(Binary.Modulo.scalarLeft, value)
  def **[T](other: Operand[T]): T = other.withScalar(Binary.Power.scalarLeft, value)
  def >[T](other: Operand[T]): T = other.withScalar(Binary.Greater.scalarLeft, value)
  def >=[T](other: Operand[T]): T = other.withScalar(Binary.AtLeast.scalarLeft, value)
  def <[T](other: Operand[T]): T = other.withScalar(Binary.Lesser.scalarLeft, value)
  def <=[T](other: Operand[T]): T = other.withScalar(Binary.AtMost.scalarLeft, value)

/** Import its members to write a number on the left of an array or a symbol. */
object NDArrayConversions:
  implicit def int2Scalar(value: Int): LeftScalar = LeftScalar(value.toDouble)
  implicit def float2Scalar(value: Float): LeftScalar = LeftScalar(value.toDouble)
  implicit def double2Scalar(value: Double): LeftScalar = LeftScalar(value)

val SymbolConversions: NDArrayConversions.type = NDArrayConversions
