package org.apache.mxnet

import java.io.{ByteArrayInputStream, ByteArrayOutputStream}
import java.nio.file.{Files, Path}
import javax.imageio.ImageIO
import org.apache.mxnet.MXRecordIO.{IORead, IOWrite, IRHeader}
import org.apache.mxnet.io.NDArrayIter
import org.junit.jupiter.api.Assertions.assertNotEquals
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.io.TempDir
import scala.util.Using

class DataTest extends Checks:
  private def epoch(batches: DataIter): Seq[(Seq[Int], Int)] =
    val seen = batches.map(batch => (batch.data(0).toIntArray.toSeq, batch.pad)).toList
    batches.reset()
    seen

  private def five(lastBatch: String) =
    NDArrayIter(IndexedSeq(counting(5)), dataBatchSize = 2, lastBatchHandle = lastBatch)

  private def picture = counting(2, 4, 3).asType(DType.UInt8)

  private def png =
    val bytes = ByteArrayOutputStream()
    ImageIO.write(Image.toImage(picture), "png", bytes)
    bytes.toByteArray

  @Test def theLastBatch(): Unit =
    val whole = Seq((Seq(0, 1), 0), (Seq(2, 3), 0))
    same(epoch(five("pad")), whole :+ (Seq(4, 0), 1))
    same(epoch(five("discard")), whole)
    val rolling = five("roll_over")
    same(epoch(rolling), whole)
    same(epoch(rolling), Seq((Seq(4, 0), 1), (Seq(1, 2), 0), (Seq(3, 4), 0)))
    same(epoch(NDArrayIter(counting(2), null, 5, false)), Seq((Seq(0, 1, 0, 1, 0), 3)))
    refuses("'keep'")(five("keep"))

  @Test def shufflingKeepsExamplesWithTheirLabels(): Unit =
    Random.seed(1)
    val batches = ResourceScope.using()(NDArrayIter(counting(20), counting(20) * 2, 20, true))
    val first = batches.next()
    same(first.label(0), first.data(0) * 2)
    same(batches.getIndex().map(_.toInt), first.data(0).toIntArray.toSeq)
    same(first.index.sorted, 0L until 20L)
    fails[NoSuchElementException]("reset")(batches.next())
    batches.reset()
    assertNotEquals(first.index, batches.next().index)

  @Test def layoutsAndDescriptions(): Unit =
    val desc = DataDesc("words", Shape(2, 4), layout = "TN")
    val batches = new NDArrayIter(Vector(desc -> counting(2, 4)), Vector.empty, 2, false, "pad")
    same(batches.provideDataDesc, Seq(desc.copy(shape = Shape(2, 2))))
    holds(batches.next().data(0), 0, 1, 4, 5)
    same(NDArrayIter(Vector.fill(2)(counting(3))).provideData.keys.toSeq, Seq("data_0", "data_1"))
    refuses("softmax_label has 2")(NDArrayIter(counting(3), counting(2), 1, false))

  @Test def aNativeIterator(@TempDir folder: Path): Unit =
    val file = Files.writeString(folder.resolve("rows.csv"), "1,2\n3,4\n5,6\n").toString
    val params = Map("data_csv" -> file, "data_shape" -> "(2)", "batch_size" -> "2")
    val batches = ResourceScope.using()(IO.CSVIter(params + ("data_name" -> "x")))
    same((batches.provideDataDesc, batches.batchSize), (Seq(DataDesc("x", Shape(2, 2))), 2))
    val kept = batches.toList
    holds(kept(0).data(0), 1, 2, 3, 4)
    same(kept.map(_.pad), Seq(0, 1))
    batches.close()
    fails[IllegalStateException]("MXDataIter has been closed")(batches.reset())
    same(Seq.fill(2)(IO.CSVPack(params).iterator.length), Seq(2, 2))
    fails[MXNetError]("absent.csv")(IO.CSVIter(params + ("data_csv" -> s"$folder/absent.csv")))
    refuses("CSVIter")(IO.createIterator("TSVIter", params))

  @Test def records(@TempDir folder: Path): Unit =
    val file = folder.resolve("a.rec").toString
    Using.resource(MXRecordIO(file, IOWrite)): writer =>
      Seq("é\u0000", "", "last").foreach(writer.write(_))
      fails[IllegalStateException]("IOWrite")(writer.read())
    val reader = MXRecordIO(file, IORead)
    same(Seq.fill(4)(reader.read()), Seq("é\u0000", "", "last", null))
    reader.reset()
    same(reader.readBytes().length, 3)

  @Test def indexedRecordsOfImages(@TempDir folder: Path): Unit =
    val (index, file) = (folder.resolve("a.idx"), folder.resolve("a.rec").toString)
    val headers = Seq(IRHeader(Seq(5), 7), IRHeader(Seq(1, 2), 9, 3))
    Using.resource(MXIndexedRecordIO(index.toString, file, IOWrite)): writer =>
      for header <- headers do writer.writeIdx(header.id, MXRecordIO.pack(header, png))
    Files.writeString(index, "\uFEFF" + Files.readString(index).replace("\n", "\r\n"))
    val reader = MXIndexedRecordIO(index.toString, file, IORead)
    same(reader.keys, Seq("7", "9"))
    same(Seq(9, 7).map(key => MXRecordIO.unpack(reader.readIdxBytes(key))._1), headers.reverse)
    fails[NoSuchElementException]("no key 8")(reader.readIdx(8))

    val params = Map("path_imgrec" -> file, "data_shape" -> Shape(3, 2, 4), "batch_size" -> 1)
    val batch = IO.ImageRecordIter(params).next()
    holds(batch.label(0), 5)
    same(NDArray.api.transpose(batch.data(0).at(0), Some(Shape(1, 2, 0))).head, picture)

  @Test def aFailedOpenKeepsTheOldIndex(@TempDir folder: Path): Unit =
    val index = Files.writeString(folder.resolve("a.idx"), "0\t0\n")
    fails[MXNetError]("absent"):
      ResourceScope.using()(MXIndexedRecordIO(index.toString, s"$folder/absent/a.rec", IOWrite))
    same(Files.readString(index), "0\t0\n")

  @Test def images(@TempDir folder: Path): Unit =
    val file = Files.write(folder.resolve("a.png"), png).toString
    same(Image.imRead(file), picture)
    same(Image.imRead(file, flag = Some(0)).shape, Shape(2, 4, 1))
    holds(Image.imDecode(ByteArrayInputStream(png), to_rgb = false).at(0).at(0), 2, 1, 0)
    same(Image.imResize(picture, 8, 6).shape, Shape(6, 8, 3))
    holds(Image.fixedCrop(picture, 2, 1, 1, 1), 18, 19, 20)
    fails[MXNetError]("image")(Image.imDecode(Array[Byte](1, 2, 3)))
