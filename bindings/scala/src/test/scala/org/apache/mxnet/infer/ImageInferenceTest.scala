package org.apache.mxnet
package infer

import java.awt.image.BufferedImage
import java.awt.image.BufferedImage.*
import java.nio.file.{Files, Path}
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.io.TempDir

class ImageInferenceTest extends Checks:
  private def pixels(image: BufferedImage, channels: Int = 3) =
    ImageClassifier.bufferedImageToPixels(image, Shape(channels, image.getHeight, image.getWidth))

  private def row(kind: Int, colours: Int*) =
    val image = BufferedImage(colours.size, 1, kind)
    for (colour, x) <- colours.zipWithIndex do image.setRGB(x, 0, colour)
    image

  @Test def everyKindOfImageGivesItsOwnValues(): Unit =
    val colour = Seq(TYPE_INT_RGB, TYPE_INT_BGR, TYPE_3BYTE_BGR, TYPE_BYTE_INDEXED)
    val alpha = Seq(TYPE_INT_ARGB, TYPE_4BYTE_ABGR, TYPE_INT_ARGB_PRE, TYPE_4BYTE_ABGR_PRE)
    for kind <- colour ++ alpha do holds(pixels(row(kind, 0xff3366cc)), 0x33, 0x66, 0xcc)
    for kind <- alpha do holds(pixels(row(kind, 0x55ff0099)), 0xff, 0, 0x99)
    holds(pixels(row(TYPE_BYTE_BINARY, -1, 0), 1), 255, 0)
    holds(pixels(row(TYPE_INT_RGB, 0x640000), 1), 29.9f)
    for (kind, half) <- Seq(TYPE_BYTE_GRAY -> 128, TYPE_USHORT_GRAY -> 128 * 257) do
      val grey = BufferedImage(3, 3, kind)
      grey.getRaster.setSample(1, 2, 0, half)
      holds(pixels(grey.getSubimage(1, 1, 1, 2)), 0, 128, 0, 128, 0, 128)
      holds(pixels(grey.getSubimage(1, 2, 1, 1), 1), 128)

  @Test def layoutsNormalizationAndResizing(@TempDir folder: Path): Unit =
    def seen(desc: DataDesc, normalization: Normalization, images: BufferedImage*) =
      val model =
        ImageClassifier(Models.identity(folder), Vector(desc), normalization = normalization)
      vector(model.classifyImageBatch(images).flatten.map(_._2)*)
    val image = row(TYPE_INT_RGB, 0x020406, 0x0a0c0e)
    val planes = DataDesc("data", Shape(1, 3, 1, 2))
    holds(seen(planes, Normalization.Raw, image), 2, 10, 4, 12, 6, 14)
    val interleaved = DataDesc("data", Shape(1, 2, 3), layout = "HWC")
    holds(seen(interleaved, Normalization(Seq(2, 0, 0), Seq(2)), image), 0, 2, 3, 4, 6, 7)
    val grey = row(TYPE_INT_RGB, Seq(0, 40, 80, 120, 160).map(_ * 0x010101)*)
    val small = DataDesc("data", Shape(1, 1, 1, 2))
    holds(seen(small, Normalization.Raw, grey, row(TYPE_INT_RGB, -1)), 30, 130, 255, 255)
    refuses("3 numbers for 1")(seen(small, Normalization.ImageNet, grey))
    refuses("5 channels")(seen(DataDesc("data", Shape(1, 5, 5, 3)), Normalization.Raw, grey))

  private def detector(prefix: String) = ObjectDetector(
    prefix,
    Vector(DataDesc("data", Shape(1, 3, 8, 16))),
    epoch = Some(3),
    normalization = Normalization(std = Seq(255))
  )

  @Test def bothFormsOfDetectorGiveTheSameObjects(@TempDir folder: Path): Unit =
    Files.writeString(folder.resolve("synset.txt"), "red\ngreen\n")
    for likeGluonCV <- Seq(false, true) do
      val model = detector(Models.detector(folder, 3, likeGluonCV))
      val found = model.imageBatchObjectDetect(Seq(row(TYPE_INT_RGB, 0), Models.scene(50, 34)))
      same(found.map(_.map(_._1)), Seq(Nil, Seq("green", "red")))
      holds(vector(found(1).flatMap(_._2)*), 1, 0.5f, 0.5f, 1, 1, 0.8f, 0, 0, 0.5f, 0.5f)
      same(model.imageObjectDetect(Models.scene(16, 8), Some(1)).head.map(_._1), Seq("green"))

  @Test def anotherKindOfModelIsRefused(@TempDir folder: Path): Unit =
    val model = ObjectDetector(Models.identity(folder), Vector(DataDesc("data", Shape(1, 3, 2, 2))))
    refuses("shapes (1,12)")(model.imageObjectDetect(Models.scene(2, 2)))
