package org.apache.mxnet
package examples

import java.io.ByteArrayOutputStream
import java.nio.file.{Files, Path}
import javax.imageio.ImageIO
import org.apache.mxnet.infer.Models
import org.apache.mxnet.module.Module
import org.junit.jupiter.api.Assertions.{assertNotEquals, assertTrue}
import org.junit.jupiter.api.Assumptions.assumeTrue
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.io.TempDir

class ExamplesTest extends Checks:
  private def run(example: Example[?], status: Int, args: Any*): String =
    val text = ByteArrayOutputStream()
    val found =
      Console.withOut(text)(Console.withErr(text)(example.exitStatus(args.map(_.toString))))
    assertTrue(found == status, s"exit status $found: $text")
    text.toString

  private def says(text: String, part: String): Unit = assertTrue(text.contains(part), text)

  @Test def fashionMnistIsLearntAndTheSavedModelPredicts(@TempDir folder: Path): Unit =
    assumeTrue(Files.isDirectory(Path.of(TrainingOptions().data)), "Fashion-MNIST is missing")
    val prefix = folder.resolve("new/fashion").toString
    val accuracy = run(TrainFashionMnist, 0, "--output", prefix).trim.stripPrefix("test accuracy: ")
    assertTrue(accuracy.toDouble >= 0.85, accuracy)

    val images = Random.uniform(0, 1, Shape(3, 1, 28, 28))
    val (input, output) = (s"$folder/in.params", s"$folder/out.params")
    NDArray.save(input, Map("data" -> images))
    val files = Seq(s"$prefix-symbol.json", s"$prefix-0000.params", input, output)
    says(run(Predict, 0, (files ++ Seq("--repeat", "1001"))*), "KiB after 1000 predictions")
    val module = Module.loadCheckpoint(prefix, 0)
    module.bind(Vector(DataDesc("data", images.shape)), forTraining = false)
    holds(NDArray.load2Array(output).head, module.predict(DataBatch(Vector(images))).head.toArray*)

  @Test def mistakesGetAMessage(@TempDir folder: Path): Unit =
    for example <- Seq(TrainFashionMnist, Predict, DetectObjects) do
      says(run(example, 0, "--help"), "Usage")
      says(run(example, 2, "--colour"), "--colour")
    says(run(TrainFashionMnist, 2, "--epochs", 0), "--epochs must be above 0")
    says(run(TrainFashionMnist, 1, "--data", folder), "has no train-images")
    says(run(Predict, 1, s"$folder/lost.json", s"$folder/lost.params", "c", "d"), "lost.")
    says(run(DetectObjects, 1, folder, folder), "has no images")
    val file = Files.createFile(folder.resolve("file"))
    says(run(TrainFashionMnist, 1, "--output", file.resolve("model")), "expected a folder")

  @Test def objectsAreFoundFromAnyPath(@TempDir folder: Path): Unit =
    val models = folder.resolve("my models")
    val prefix = Models.detector(models, 12, likeGluonCV = false)
    Files.writeString(models.resolve("model-0003.params"), "an earlier epoch, which is damaged")
    Files.writeString(models.resolve("synset.txt"), "red\ngreen\n")
    val images = Files.createDirectory(folder.resolve("my images"))
    val image = images.resolve("A scene.PNG")
    ImageIO.write(Models.scene(80, 40), "png", image.toFile)
    Files.writeString(images.resolve("notes.txt"), "not an image")
    def detect(status: Int, args: Any*) =
      run(DetectObjects, status, (args ++ Seq("--size", "16,8", "--std", "255"))*)

    val expected =
      s"$image: 2 objects\n  green 1.000 at 40, 20, 80, 40\n  red 0.800 at 0, 0, 40, 20\n"
    val relative = Path.of("").toAbsolutePath.relativize(models)
    for model <- Seq(prefix, s"$prefix-symbol.json", s"$prefix-0012.params", relative) do
      same(detect(0, model, image), expected)
    says(detect(0, prefix, images, "--threshold", 0.9, "--draw", folder), "1 object\n")
    val drawn = ImageIO.read(folder.resolve("A scene.PNG.png").toFile)
    assertNotEquals(0xff00ff00, drawn.getRGB(60, 39))
    same(drawn.getRGB(60, 30), 0xff00ff00)
    says(detect(1, prefix, image, "--epoch", 3), "model-0003.params")
    says(detect(1, prefix, image, "--draw", image), "would write over")
    says(detect(1, prefix, image, "--draw", folder.resolve("boxes.doc")), "format")
