package org.apache.mxnet

import java.nio.file.{Files, Path}
import org.apache.mxnet.DType.DType
import org.junit.jupiter.api.Assertions.{assertFalse, assertNotEquals, assertSame, assertTrue}
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.io.TempDir

class NDArrayTest extends Checks:
  @Test def factories(): Unit =
    val zeros = NDArray.zeros(Shape(2, 1), Context.cpu(1), DType.Int32)
    same((zeros.shape, zeros.context, zeros.dtype), (Shape(2, 1), Context.cpu(1), DType.Int32))
    holds(zeros, 0, 0)
    holds(NDArray.ones(1, 2), 1, 1)
    holds(NDArray.full(Shape(2), 2.5), 2.5, 2.5)
    holds(NDArray.arange(1, Some(4), 2, repeat = 2), 1, 1, 3, 3)
    holds(NDArray.concatenate(vector(1), vector(2, 3)), 1, 2, 3)
    holds(NDArray.onehotEncode(vector(1, 0), NDArray.empty(2, 2)), 0, 1, 1, 0)
    refuses("got 2 values")(NDArray.array(Array(1f, 2f), Shape(3)))
    fails[MXNetError]("-2")(NDArray.empty(-2, 3))

  @Test def nestedArrays(): Unit =
    val array = NDArray.toNDArray(Array(Array(1.0, 2.0), Array(3.0, 4.0), Array(5.0, 6.0)))
    same((array.shape, array.dtype), (Shape(3, 2), DType.Float64))
    holds(array, 1, 2, 3, 4, 5, 6)
    refuses("axis 1 has the sizes 1, 2")(NDArray.toNDArray(Array(Array(1f), Array(1f, 2f))))

  @Test def theDefaultContextFollowsItsScope(): Unit =
    Context.cpu(2).withScope:
      same(NDArray.ones(1).context, Context.cpu(2))
      same(NDArray.random.uniform(shape = Some(Shape(1))).context, Context.cpu(2))
    same(NDArray.ones(1).context, Context.cpu())
    refuses("tpu")(Context("tpu"))

  @Test def typedCopiesAreExact(): Unit =
    val big = Array(Long.MaxValue, -(1L << 53) - 1)
    same(NDArray.array(big, Shape(2)).toLongArray.toSeq, big.toSeq)
    same(NDArray.array(Array(0.1), Shape(1)).toFloat64Scalar, 0.1)
    same((NDArray.array(Array(16777217), Shape(1)) + 2).toIntArray.toSeq, Seq(16777219))
    holds(NDArray.array(Array[Byte](-1), Shape(1)), 255)
    holds(NDArray.empty(Shape(1), dtype = DType.Int8).set(Array[Byte](-1)), -1)
    for dtype: DType <- DType.values if dtype != DType.Unknown do
      val array = NDArray.empty(Shape(2), dtype = dtype).set(Array(1f, 0f))
      same(array.dtype, dtype)
      holds(array.asType(dtype), 1, 0)
    refuses("not a scalar")(vector(1, 2).toScalar)

  @Test def arithmetic(): Unit =
    val (x, y) = (vector(2, 7), vector(2, 3))
    val results = Seq(x + y, x - y, x * y, x / y, x % y, x ** y, x > y, x >= y, x < y, x <= y)
    holds(
      NDArray.concatenate(results),
      4, 10, 0, 4, 4, 21, 1, 7f / 3, 0, 1, 4, 343, 0, 1, 1, 1, 0, 0, 1, 0
    )
    holds(
      NDArray.concatenate(x + 2, x - 2, x * 2, x / 2, x % 2, x ** 2, x > 2, x >= 2, x < 2, x <= 2),
      4, 9, 0, 5, 4, 14, 1, 3.5, 0, 1, 4, 49, 0, 1, 1, 1, 0, 0, 1, 0
    )
    holds(counting(2, 1) + x, 2, 7, 3, 8)
    holds(-x, -2, -7)
    holds(NDArray.maximum(x, 3), 3, 7)
    holds(NDArray.minimum(x, y), 2, 3)
    holds(NDArray.equal(x, y) + NDArray.notEqual(x, 2) * 2, 1, 2)

  @Test def aNumberOnTheLeft(): Unit =
    import NDArrayConversions.*
    val x = vector(2, 4)
    holds(NDArray.concatenate(3 + x, 3 - x, 3f * x), 5, 7, 1, -1, 6, 12)
    holds(NDArray.concatenate(3.0 / x, 3 % x, 3 ** x), 1.5, 0.75, 1, 3, 9, 81)
    holds(NDArray.concatenate(2 < x, 2 <= x, 4 > x, 2 >= x), 0, 1, 1, 1, 1, 0, 1, 0)

  @Test def viewsShareMemory(): Unit =
    val matrix = counting(3, 2)
    matrix.slice(1, 3) *= 10
    matrix.at(0) += vector(1, 1)
    matrix.reshape(Shape(-1)).slice(5).set(9)
    holds(matrix, 1, 2, 20, 30, 40, 9)
    holds(matrix.T, 1, 20, 40, 2, 30, 9)
    matrix.copy().set(0)
    holds(matrix.at(0), 1, 2)
    fails[MXNetError]("3")(matrix.at(3))

  @Test def copies(): Unit =
    val x = vector(1, 2)
    assertSame(x, x.asInContext(Context.cpu()))
    same(x.asInContext(Context.cpu(1)).context, Context.cpu(1))
    holds(x.copyTo(NDArray.empty(Shape(2), dtype = DType.Float64)), 1, 2)

  @Test def equalityAndText(): Unit =
    same(vector(1, 2), vector(1, 2))
    assertNotEquals(vector(1, 2), vector(1, 3))
    assertNotEquals(counting(2, 1), counting(1, 2))
    same(counting(2, 2).toString, "[[0.0, 1.0],\n [2.0, 3.0]]\n<NDArray (2,2) float32 on cpu(0)>")

  @Test def files(@TempDir folder: Path): Unit =
    val file = folder.resolve("größe.params").toString
    val arrays = Map("é" -> counting(2, 2), "b" -> vector(7))
    NDArray.save(file, arrays)
    same(NDArray.load2Map(file), arrays)
    NDArray.save(file, Array(vector(1), vector(2)))
    same(NDArray.load2Array(file).toSeq, Seq(vector(1), vector(2)))
    refuses("no names")(NDArray.load2Map(file))
    refuses("null character")(NDArray.load(file + "\u0000"))
    Files.writeString(Path.of(file), "not an array")
    fails[MXNetError]("größe")(NDArray.load(file))
    same(NDArray.deserialize(counting(2, 3).serialize()), counting(2, 3))

  @Test def sparseArrays(): Unit =
    val csr = SparseNDArray.csrMatrix(Array(5f, 6f), Array(2, 0), Array(0, 1, 2), Shape(2, 3))
    holds(csr, 0, 0, 5, 6, 0, 0)
    holds(NDArray.concatenate(csr.getIndptr, csr.getIndices), 0, 1, 2, 2, 0)
    holds(csr.slice(1), 6, 0, 0)
    same((csr + csr).sparseFormat, SparseFormat.CSR)
    assertTrue(NDArray.deserialize(csr.serialize()).isSparse)
    assertFalse(csr.toDense.isSparse)

    val rows =
      SparseNDArray.rowSparseArray(Array(Array(1f), Array(2f)), Array(0, 2), Shape(3, 1), null)
    holds(rows.copyTo(Context.cpu(1)), 1, 0, 2)
    holds(SparseNDArray.retain(rows, Array(2)), 0, 0, 2)
    holds(counting(3, 1).toSparse().getData, 1, 2)
    fails[MXNetError]("7")(SparseNDArray.csrMatrix(Array(1f), Array(7), Array(0, 1), Shape(1, 3)))

  @Test def gradients(): Unit =
    val x = vector(1, 2)
    x.attachGrad("add")
    val y = Autograd.record():
      assertTrue(Autograd.isTraining)
      x * x * Autograd.pause()(x + 1)
    assertFalse(Autograd.isRecording)
    Autograd.backward(Seq(y), Seq(vector(1, 10)), retainGraph = true)
    holds(x.grad, 4, 120)
    y.backward()
    holds(x.grad, 8, 132)
    fails[IllegalStateException]("no gradient")(y.grad)

  @Test def anAxisThatIsTooLongIsNamed(): Unit =
    val flat = NDArray.empty(Shape(1 << 16, 1 << 15), dtype = DType.UInt8).reshape(Shape(-1))
    refuses("the sizes 2147483648")(flat.shape)

  @Test def aSeedRepeatsTheDraws(): Unit =
    def draw(seed: Int) =
      Random.seed(seed)
      Random.uniform(2, 3, Shape(100))
    same(draw(1), draw(1))
    assertNotEquals(draw(1), draw(2))
    assertTrue(draw(1).toArray.forall(value => 2 <= value && value < 3))
    val normal = Random.normal(5, 0.1, out = NDArray.empty(1000))
    assertTrue((NDArray.api.mean(normal).toScalar - 5).abs < 0.02)
