package org.apache.mxnet
package infer

import java.lang.foreign.{Arena, FunctionDescriptor, Linker, MemoryLayout, MemorySegment}
import java.lang.foreign.SegmentAllocator
import java.lang.foreign.ValueLayout.JAVA_LONG
import java.nio.charset.StandardCharsets.{ISO_8859_1, UTF_16LE}
import java.nio.file.{Files, Path}
import java.util.concurrent.{Callable, Executors}
import org.junit.jupiter.api.Assertions.assertTrue
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.io.TempDir
import scala.jdk.CollectionConverters.*
import scala.util.Using

class PredictorTest extends Checks:
  private val pairs = Vector(DataDesc("data", Shape(1, 2)))

  @Test def anyBatchSizeAndEitherPrecision(@TempDir folder: Path): Unit =
    val predictor = Predictor(Models.linear(folder), pairs)
    same(predictor.predict(Vector(Array(1f, 1f, 2f, 0f))).head.toSeq, Seq[Float](3, 7, 0, 2, 6, 2))
    same(predictor.predict(Vector(Array(0.0, 1.0))).head.toSeq, Seq(2.0, 4.0, -1.0))
    same(predictor.predictWithNDArray(Vector(counting(5, 2))).head.shape, Shape(5, 3))
    same(predictor.outputShapes, Seq("y_output" -> Shape(1, 3)))
    val unbatched =
      Predictor(Models.linear(folder), Vector(DataDesc("data", Shape(2), layout = "C")))
    holds(unbatched.predictWithNDArray(Vector(vector(1, 0))).head, 1, 3, 1)

  @Test def mistakesAreNamed(@TempDir folder: Path): Unit =
    val prefix = Models.linear(folder)
    fails[MXNetError]("model-0007.params")(Predictor(prefix, pairs, epoch = Some(7)))
    refuses("are data")(Predictor(prefix, Vector(DataDesc("x", Shape(1, 2)))))
    val predictor = Predictor(prefix, pairs)
    refuses("each example needs 2")(predictor.predict(Vector(Array(1f, 2f, 3f))))
    refuses("expected (-1,2)")(predictor.predictWithNDArray(Vector(counting(2, 3))))
    predictor.close()
    fails[IllegalStateException]("closed")(predictor.predict(Vector(Array(1f, 2f))))

  @Test def threadsShareAModel(@TempDir folder: Path): Unit =
    val predictor = Predictor(Models.linear(folder), pairs, Array(Context.cpu(0), Context.cpu(1)))
    val jobs = (1 to 400).map[Callable[Unit]]: n =>
      () =>
        val found = predictor.predict(Vector(Array.fill(2 * (n % 7 + 1))(n.toFloat))).head
        same(found.toSeq, Seq.fill(n % 7 + 1)(Seq(3f * n, 7f * n, 0f)).flatten)
    Using.resource(Executors.newFixedThreadPool(8))(_.invokeAll(jobs.asJava).forEach(_.get()))

  private val LeastAllocation = 32

  // By glibc's own count, since the resident size also follows the JVM's heap.
  private def allocatedBytes: Long = Using.resource(Arena.ofConfined()): arena =>
    val counters = MemoryLayout.structLayout(Seq.fill(10)(JAVA_LONG)*)
    val function = Linker.nativeLinker.defaultLookup.find("mallinfo2").get
    val call = Linker.nativeLinker.downcallHandle(function, FunctionDescriptor.of(counters))
    val values = call.invokeWithArguments(arena: SegmentAllocator).asInstanceOf[MemorySegment]
    values.getAtIndex(JAVA_LONG, 4) + values.getAtIndex(JAVA_LONG, 7) // Mapped, and in the heap.

  // The median over ten runs of a thousand, since the JVM's compiler allocates now and then.
  private def bytesLostPerCall(call: => Unit): Long =
    val totals = Seq.fill(12):
      for _ <- 1 to 1000 do call
      allocatedBytes
    totals.drop(2).lazyZip(totals.tail).map(_ - _).sorted.apply(5) / 1000

  @Test def tenThousandPredictionsLeaveMemoryFlat(@TempDir folder: Path): Unit =
    val predictor = Predictor(Models.linear(folder), pairs)
    val lost = bytesLostPerCall(same(predictor.predict(Vector(Array(1f, 1f))).head.last, 0f))
    assertTrue(lost < LeastAllocation, s"each prediction loses $lost bytes")

  @Test def theMeasureWouldShowOneLostHandle(): Unit =
    val array = vector(1)
    val handles = collection.mutable.Buffer.empty[MemorySegment]
    val lost = bytesLostPerCall(handles += Native.get("MXNDArrayDetach", array).pointer)
    handles.foreach(Native.call("MXNDArrayFree", _))
    assertTrue(lost >= LeastAllocation, s"only $lost bytes were seen")

  @Test def aClassifierRanksAndNames(@TempDir folder: Path): Unit =
    val prefix = Models.linear(folder)
    same(Classifier(prefix, pairs).classify(Vector(Array(1.0, 1.0)), Some(1)), Seq("1" -> 7.0))
    Files.writeString(folder.resolve("synset.txt"), "a\nb\nc\n")
    val classifier = Classifier(prefix, pairs)
    same(classifier.classify(Vector(Array(1f, 1f))), Seq("a" -> 3f, "b" -> 7f, "c" -> 0f))
    val batch = vector(1, 1, 0, -1).reshape(Shape(2, 2))
    same(
      classifier.classifyWithNDArray(Vector(batch), Some(2)),
      Seq(Seq("b" -> 7f, "a" -> 3f), Seq("c" -> 1f, "a" -> -2f))
    )

  @Test def classNamesAsPeopleSaveThem(@TempDir folder: Path): Unit =
    val (prefix, file) = (Models.linear(folder), folder.resolve("names"))
    def names(bytes: Array[Byte]) =
      Files.write(file, bytes)
      val classifier = Classifier(prefix, pairs, synsetPath = Some(file.toString))
      classifier.classify(Vector(Array(1f, 1f))).map(_._1)
    for text <- Seq("a\nb b\né", "\uFEFFa\r\nb b\r\né\r\n\r\n", "a \rb b\t\ré\r") do
      same(names(text.getBytes), Seq("a", "b b", "é"))
    refuses("line 2")(names("a\n\nb\nc".getBytes))
    refuses("3 classes")(names("a\nb".getBytes))
    refuses("not UTF-8")(names("a\nb\né".getBytes(ISO_8859_1)))
    refuses("not UTF-8")(names("a\nb\nc".getBytes(UTF_16LE)))
