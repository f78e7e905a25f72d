package org.apache.mxnet
package examples

import java.awt.image.BufferedImage
import java.awt.{BasicStroke, Color, Font}
import java.nio.file.{Files, Path, StandardCopyOption}
import java.util.Locale
import javax.imageio.ImageIO
import org.apache.mxnet.infer.{ImageClassifier, Normalization, ObjectDetector, TrainedModel}
import scala.jdk.CollectionConverters.*
import scala.util.Using
import scopt.OParser

final case class DetectionOptions(
    model: String = "",
    images: String = "",
    epoch: Option[Int] = None,
    size: Seq[Int] = Seq(512),
    mean: Seq[Double] = Seq(0),
    std: Seq[Double] = Seq(1),
    synset: Option[String] = None,
    threshold: Double = 0.5,
    draw: Option[String] = None
)

/** Finds objects in images with an SSD model, prints them, and can draw them. */
object DetectObjects extends Example(DetectionOptions()):
  private type Objects = Seq[(String, Array[Float])]
  private val ImageName = """(?i)[^.].*\.(jpe?g|png|bmp|gif|tiff?|webp|p[bgp]m)""".r
  private val SymbolName = """(.*)-symbol\.json""".r
  private val ParamsName = """(.*)-(\d{4,9})\.params""".r

  protected def parser: OParser[?, DetectionOptions] =
    val builder = OParser.builder[DetectionOptions]
    import builder.*
    OParser.sequence(
      programName("DetectObjects"),
      head("Finds objects with an SSD model. A box is left, top, right and bottom, in pixels."),
      arg[String]("MODEL").action((x, o) => o.copy(model = x))
        .text("the model's prefix, one of its files, or a folder with one model"),
      arg[String]("IMAGES").action((x, o) => o.copy(images = x))
        .text("an image, or a folder of them"),
      opt[Int]("epoch").valueName("N").action((x, o) => o.copy(epoch = Some(x)))
        .text("of the parameters (default: the last one saved)"),
      opt[Seq[Int]]("size").valueName("WIDTH[,HEIGHT]").action((x, o) => o.copy(size = x))
        .validate(x => Either.cond(x.nonEmpty && x.size <= 2 && x.min > 0, (), "--size is no size"))
        .text("of the model's input (default: 512)"),
      opt[Seq[Double]]("mean").valueName("X|R,G,B").action((x, o) => o.copy(mean = x))
        .text("is taken from the pixels, which go from 0 to 255 (default: 0)"),
      opt[Seq[Double]]("std").valueName("X|R,G,B").action((x, o) => o.copy(std = x))
        .text("then divides them (default: 1)"),
      opt[String]("synset").valueName("FILE").action((x, o) => o.copy(synset = Some(x)))
        .text("a class's name on each line (default: synset.txt beside the model, or numbers)"),
      opt[Double]("threshold").valueName("X").action((x, o) => o.copy(threshold = x))
        .validate(x => Either.cond(x >= 0 && x <= 1, (), "--threshold must be from 0 to 1"))
        .text("the lowest score to report (default: 0.5)"),
      opt[String]("draw").valueName("PATH").action((x, o) => o.copy(draw = Some(x)))
        .text("draws the boxes: to this file, or for a folder of images into this folder"),
      help("help").text("shows this")
    )

  protected def run(options: DetectionOptions): Unit =
    val jobs = imagesAndDrawings(Path.of(options.images), options.draw.map(Path.of(_)))
    val (prefix, epoch) = checkpoint(options.model, options.epoch)
    val inputName = Using.resource(
      TrainedModel.load(Model.symbolPath(prefix), Model.epochPath(prefix, epoch))
    )(_.inputNames.headOption.getOrElse("data"))
    val detector = ObjectDetector(
      prefix,
      Vector(DataDesc(inputName, Shape(1, 3, options.size.last, options.size.head))),
      epoch = Some(epoch),
      synsetPath = options.synset,
      normalization = Normalization(options.mean.map(_.toFloat), options.std.map(_.toFloat))
    )
    for (file, drawing) <- jobs do
      val image = ImageClassifier.loadImageFromFile(file.toString)
      val objects = detector.imageObjectDetect(image).head.filter(_._2(0) >= options.threshold)
      say("%s: %d %s", file, objects.size, if objects.size == 1 then "object" else "objects")
      for (name, found) <- objects do
        say("  %s %.3f at %s", name, found(0), corners(found, image).mkString(", "))
      for target <- drawing do
        draw(objects, image)
        save(image, target)

  private def list(folder: Path): Seq[Path] =
    Using.resource(Files.list(folder))(_.iterator.asScala.toVector.sortBy(_.toString))

  private def imagesAndDrawings(source: Path, drawing: Option[Path]): Seq[(Path, Option[Path])] =
    require(Files.exists(source), s"there is no image or folder $source")
    for target <- drawing if Files.exists(target) do
      require(!Files.isSameFile(source, target), s"--draw $target would write over the images")
    if !Files.isDirectory(source) then Seq(source -> drawing)
    else
      val files = list(source).filter: file =>
        ImageName.matches(file.getFileName.toString) && Files.isRegularFile(file)
      require(files.nonEmpty, s"the folder $source has no images")
      files.map(file => file -> drawing.map(_.resolve(s"${file.getFileName}.png")))

  /** The prefix and the epoch that the command line means. */
  private def checkpoint(model: String, chosen: Option[Int]): (String, Int) = model match
    case ParamsName(prefix, epoch) =>
      require(chosen.forall(_ == epoch.toInt), s"$model is not of epoch ${chosen.mkString}")
      (prefix, epoch.toInt)
    case SymbolName(prefix) => (prefix, chosen.getOrElse(lastEpoch(prefix)))
    case prefix if Files.exists(Path.of(Model.symbolPath(prefix))) =>
      checkpoint(Model.symbolPath(prefix), chosen)
    case folder =>
      require(Files.isDirectory(Path.of(folder)), s"there is no ${Model.symbolPath(folder)}")
      val symbols = list(Path.of(folder)).map(_.toString).filter(SymbolName.matches)
      require(symbols.size == 1, s"$folder has ${symbols.size} files *-symbol.json; expected one")
      checkpoint(symbols.head, chosen)

  private def lastEpoch(prefix: String): Int =
    val symbol = Path.of(Model.symbolPath(prefix)).toAbsolutePath
    val epochs = list(symbol.getParent).map(_.toString).collect:
      case ParamsName(other, epoch) if Model.symbolPath(other) == symbol.toString => epoch.toInt
    require(epochs.nonEmpty, s"there are no parameters such as ${Model.epochPath(prefix, 0)}")
    epochs.max

  private def corners(found: Array[Float], image: BufferedImage): Seq[Int] =
    val sides = Seq(image.getWidth, image.getHeight, image.getWidth, image.getHeight)
    sides.lazyZip(found.toSeq.tail).map((side, share) => (share * side).round.max(0).min(side))

  private def draw(objects: Objects, image: BufferedImage): Unit =
    val pen = image.createGraphics()
    val thickness = (image.getWidth.min(image.getHeight) / 200).max(1)
    pen.setStroke(BasicStroke(thickness.toFloat))
    pen.setFont(Font(Font.SANS_SERIF, Font.PLAIN, 4 + 6 * thickness))
    // The best go last, and so on top.
    for (name, found) <- objects.reverse do
      val box = corners(found, image)
      pen.setColor(Color.getHSBColor(Math.floorMod(name.hashCode * 37, 100) / 100f, 1, 1))
      pen.drawRect(box(0), box(1), box(2) - box(0) - 1, box(3) - box(1) - 1)
      val baseline = (box(1) - 2 * thickness).max(pen.getFontMetrics.getAscent)
      pen.drawString("%s %.2f".formatLocal(Locale.ROOT, name, found(0)), box(0), baseline)
    pen.dispose()

  private def save(image: BufferedImage, target: Path): Unit =
    val format = target.getFileName.toString.split('.').last
    val folder = Files.createDirectories(target.toAbsolutePath.getParent)
    val partial = folder.resolve(s".${target.getFileName}.${ProcessHandle.current.pid}")
    try
      val isWritten =
        Using.resource(Files.newOutputStream(partial))(ImageIO.write(image, format, _))
      require(isWritten, s"cannot tell the format of $target; end its name with .png or .jpg")
      Files.move(partial, target, StandardCopyOption.ATOMIC_MOVE)
    finally Files.deleteIfExists(partial)
