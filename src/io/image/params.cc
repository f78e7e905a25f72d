#include "io/image/params.h"

namespace mxnet::io {
namespace {

template <class Params>
void DeclareReading(Fields<Params>& fields, const char* default_path) {
  fields.Optional("path_imgrec", &RecordOptions::path_imgrec, default_path,
                  "A RecordIO file, a folder of them, or several with semicolons between them.");
  fields.Optional("path_imgidx", &RecordOptions::path_imgidx, "",
                  "The records' index. With it, parts have equally many records, and a shuffle is "
                  "a full permutation.");
  fields.Optional("path_imglist", &RecordOptions::path_imglist, "",
                  "A .lst file, whose labels replace those of the records with its ids.");
  fields.Optional("num_parts", &RecordOptions::num_parts, "1",
                  "How many parts the records are divided into.");
  fields.Optional("part_index", &RecordOptions::part_index, "0", "The part to read.");
  fields.Optional("shuffle", &RecordOptions::shuffle, "False",
                  "Whether each epoch has a new random order.");
  fields.Optional("seed", &RecordOptions::seed, "0",
                  "The seed of the order and of the augmentation.");
  fields.Optional("shuffle_chunk_size", &RecordOptions::shuffle_chunk_size, "0",
                  "If above 0, a file without an index is read in chunks of this many megabytes, "
                  "in a random order.");
  fields.Optional("shuffle_chunk_seed", &RecordOptions::shuffle_chunk_seed, "0",
                  "A second seed of the order.");
  fields.Optional("skip_damaged", &RecordOptions::skip_damaged, "False",
                  "Whether a damaged record is left out and counted in num_skipped, instead of "
                  "being an error.");
  fields.Required("data_shape", &ImageParams::data_shape,
                  "An image's channels (1, 3 or 4), height and width.");
  fields.Required("batch_size", &ImageParams::batch_size, "The number of images in a batch.");
  fields.Optional("round_batch", &ImageParams::round_batch, "True",
                  "Whether the last batch is filled with the next epoch's first images.");
  fields.Optional("dtype", &ImageParams::dtype, "None",
                  "The type of the images' values: float32, uint8 or int8.");
  fields.Optional("preprocess_threads", &ImageParams::preprocess_threads, "4",
                  "The most threads that decode. The CPU budget limits them too.");
  fields.Optional("verbose", &ImageParams::verbose, "True",
                  "Whether to say when a mean image has been made.");
  IteratorParams::DeclareShared(fields);
}

template <class Params>
void DeclareNormalization(Fields<Params>& fields, const char* default_deviation) {
  fields.Optional(
      "mean_img", &NormalizationOptions::mean_img, "",
      "A file with an image to subtract. If there is none, the mean of the data is saved there.");
  fields.Optional("mean_r", &NormalizationOptions::mean_r, "0",
                  "What is subtracted from red, or from grey.");
  fields.Optional("mean_g", &NormalizationOptions::mean_g, "0", "What is subtracted from green.");
  fields.Optional("mean_b", &NormalizationOptions::mean_b, "0", "What is subtracted from blue.");
  fields.Optional("mean_a", &NormalizationOptions::mean_a, "0", "What is subtracted from alpha.");
  fields.Optional("std_r", &NormalizationOptions::std_r, default_deviation,
                  "What red, or grey, is then divided by.");
  fields.Optional("std_g", &NormalizationOptions::std_g, default_deviation,
                  "What green is then divided by.");
  fields.Optional("std_b", &NormalizationOptions::std_b, default_deviation,
                  "What blue is then divided by.");
  fields.Optional("std_a", &NormalizationOptions::std_a, default_deviation,
                  "What alpha is then divided by.");
  fields.Optional("scale", &NormalizationOptions::scale, "1",
                  "What every value is finally multiplied by.");
}

template <class Options, class Params>
void DeclareResizing(Fields<Params>& fields, const char* default_fill) {
  fields.Optional("resize", &Options::resize, "-1",
                  "If above 0, the length to which the shorter side is first brought.");
  fields.Optional("inter_method", &Options::inter_method, "1",
                  "0 is nearest, 1 linear, 2 cubic, 3 area and 4 Lanczos; 9 chooses by the sizes, "
                  "and 10 at random.");
  fields.Optional("fill_value", &Options::fill_value, default_fill,
                  "The grey level of pixels that are added.");
}

void DeclareWarping(Fields<ClassificationParams>& fields) {
  fields.Optional("rotate", &ClassificationOptions::rotate, "-1",
                  "If above 0, the degrees by which every image turns anticlockwise.");
  fields.Optional("rotate_list", &ClassificationOptions::rotate_list, "()",
                  "Angles, of which each image turns by one.");
  fields.Optional("max_rotate_angle", &ClassificationOptions::max_rotate_angle, "0",
                  "Otherwise, the most degrees by which an image turns either way.");
  fields.Optional("max_shear_ratio", &ClassificationOptions::max_shear_ratio, "0",
                  "The most horizontal shear, either way.");
  fields.Optional("min_aspect_ratio", &ClassificationOptions::min_aspect_ratio, "None",
                  "The least aspect ratio of the stretch, or of random_resized_crop's crop.");
  fields.Optional(
      "max_aspect_ratio", &ClassificationOptions::max_aspect_ratio, "0",
      "The greatest aspect ratio; without min_aspect_ratio, its greatest distance from 1.");
  fields.Optional("min_random_scale", &ClassificationOptions::min_random_scale, "1",
                  "The least factor by which an image is scaled.");
  fields.Optional("max_random_scale", &ClassificationOptions::max_random_scale, "1",
                  "The greatest factor by which an image is scaled.");
  fields.Optional("min_img_size", &ClassificationOptions::min_img_size, "0",
                  "The least height and width of the frame around the scaled image.");
  fields.Optional("max_img_size", &ClassificationOptions::max_img_size, "1e+10",
                  "The greatest height and width of that frame.");
  fields.Optional("pad", &ClassificationOptions::pad, "0",
                  "The width of a border that is added before cropping.");
}

void DeclareCropping(Fields<ClassificationParams>& fields) {
  fields.Optional("rand_crop", &ClassificationOptions::rand_crop, "False",
                  "Whether the crop is at a random place, and not in the centre.");
  fields.Optional("min_crop_size", &ClassificationOptions::min_crop_size, "-1",
                  "The least side of a square crop, which is resized to data_shape.");
  fields.Optional("max_crop_size", &ClassificationOptions::max_crop_size, "-1",
                  "The greatest side of that crop.");
  fields.Optional(
      "random_resized_crop", &ClassificationOptions::random_resized_crop, "False",
      "Whether a crop of random area, aspect ratio and place is resized to data_shape.");
  fields.Optional("min_random_area", &ClassificationOptions::min_random_area, "1",
                  "The least share of the image in that crop.");
  fields.Optional("max_random_area", &ClassificationOptions::max_random_area, "1",
                  "The greatest share of the image in that crop.");
  fields.Optional("mirror", &NormalizationOptions::mirror, "False",
                  "Whether every image is flipped from left to right.");
  fields.Optional("rand_mirror", &NormalizationOptions::rand_mirror, "False",
                  "Whether half of the images are.");
}

void DeclareColors(Fields<ClassificationParams>& fields) {
  fields.Optional("brightness", &ClassificationOptions::brightness, "0",
                  "Brightness is multiplied by a number within this of 1.");
  fields.Optional("contrast", &ClassificationOptions::contrast, "0",
                  "Contrast is multiplied by a number within this of 1.");
  fields.Optional("saturation", &ClassificationOptions::saturation, "0",
                  "Saturation is multiplied by a number within this of 1.");
  fields.Optional("random_h", &ClassificationOptions::random_h, "0",
                  "The most by which the hue, from 0 to 180, shifts.");
  fields.Optional("random_s", &ClassificationOptions::random_s, "0",
                  "The most by which the saturation, from 0 to 255, shifts.");
  fields.Optional("random_l", &ClassificationOptions::random_l, "0",
                  "The most by which the lightness, from 0 to 255, shifts.");
  fields.Optional("pca_noise", &ClassificationOptions::pca_noise, "0",
                  "The deviation of shifts along the principal axes of ImageNet's colours.");
  fields.Optional("max_random_contrast", &NormalizationOptions::max_random_contrast, "0",
                  "Values less the mean are multiplied by a number within this of 1.");
  fields.Optional("max_random_illumination", &NormalizationOptions::max_random_illumination, "0",
                  "The most that is then added to or taken from all values.");
}

void DeclareCropSamplers(Fields<DetectionParams>& fields) {
  fields.Optional("rand_crop_prob", &DetectionOptions::rand_crop_prob, "0",
                  "The chance that an image is cropped.");
  fields.Optional("num_crop_sampler", &DetectionOptions::num_crop_sampler, "1",
                  "The number of ways to propose crops. Each tuple below has a value for each, or "
                  "one for all.");
  fields.Optional("min_crop_scales", &DetectionOptions::min_crop_scales, "(0,)",
                  "The least square root of the crop's share of the image.");
  fields.Optional("max_crop_scales", &DetectionOptions::max_crop_scales, "(1,)",
                  "The greatest square root of the crop's share of the image.");
  fields.Optional("min_crop_aspect_ratios", &DetectionOptions::min_crop_aspect_ratios, "(1,)",
                  "The least width of the crop over its height.");
  fields.Optional("max_crop_aspect_ratios", &DetectionOptions::max_crop_aspect_ratios, "(1,)",
                  "The greatest width of the crop over its height.");
  fields.Optional("min_crop_overlaps", &DetectionOptions::min_crop_overlaps, "(0,)",
                  "The least intersection over union of the crop and some object.");
  fields.Optional("max_crop_overlaps", &DetectionOptions::max_crop_overlaps, "(1,)",
                  "The greatest intersection over union of the crop and that object.");
  fields.Optional("min_crop_sample_coverages", &DetectionOptions::min_crop_sample_coverages, "(0,)",
                  "The least share of the crop that the object covers.");
  fields.Optional("max_crop_sample_coverages", &DetectionOptions::max_crop_sample_coverages, "(1,)",
                  "The greatest share of the crop that the object covers.");
  fields.Optional("min_crop_object_coverages", &DetectionOptions::min_crop_object_coverages, "(0,)",
                  "The least share of the object that the crop covers.");
  fields.Optional("max_crop_object_coverages", &DetectionOptions::max_crop_object_coverages, "(1,)",
                  "The greatest share of the object that the crop covers.");
  fields.Optional("max_crop_trials", &DetectionOptions::max_crop_trials, "(25,)",
                  "How many crops are proposed. If none suits, the image stays whole.");
  fields.Optional("emit_overlap_thresh", &DetectionOptions::emit_overlap_thresh, "0.3",
                  "The share of an object that must be in the crop, in the mode 'overlap'.");
  fields.Choice("crop_emit_mode", &DetectionOptions::crop_emit_mode, {"center", "overlap"},
                "center",
                "Whether an object stays if its centre is in the crop, or if enough of it is.");
}

void DeclareColors(Fields<DetectionParams>& fields) {
  fields.Optional("max_random_hue", &DetectionOptions::max_random_hue, "0",
                  "The most by which the hue, from 0 to 180, shifts.");
  fields.Optional("random_hue_prob", &DetectionOptions::random_hue_prob, "0",
                  "The chance that the hue shifts.");
  fields.Optional("max_random_saturation", &DetectionOptions::max_random_saturation, "0",
                  "The most by which the saturation, from 0 to 255, shifts.");
  fields.Optional("random_saturation_prob", &DetectionOptions::random_saturation_prob, "0",
                  "The chance that the saturation shifts.");
  fields.Optional("max_random_illumination", &DetectionOptions::max_random_illumination, "0",
                  "The most by which the lightness, from 0 to 255, shifts.");
  fields.Optional("random_illumination_prob", &DetectionOptions::random_illumination_prob, "0",
                  "The chance that the lightness shifts.");
  fields.Optional("max_random_contrast", &DetectionOptions::max_random_contrast, "0",
                  "Pixels are multiplied by a number within this of 1.");
  fields.Optional("random_contrast_prob", &DetectionOptions::random_contrast_prob, "0",
                  "The chance that they are multiplied.");
}

}  // namespace

void ClassificationParams::Declare(Fields<ClassificationParams>& fields) {
  DeclareReading(fields, "");
  fields.Optional("aug_seq", &ClassificationParams::aug_seq, "aug_default",
                  "The augmenter, of which there is one.");
  fields.Optional("seed_aug", &ClassificationParams::seed_aug, "None",
                  "The seed of the augmentation, in place of seed.");
  fields.Optional("device_id", &ClassificationParams::device_id, "0",
                  "The device that will use the batches. For each, they are made on cpu(0).");
  fields.Optional("label_width", &ClassificationParams::label_width, "1",
                  "The number of labels that each image has.");
  DeclareResizing<ClassificationOptions>(fields, "255");
  DeclareWarping(fields);
  DeclareCropping(fields);
  DeclareColors(fields);
  DeclareNormalization(fields, "1");
}

void DetectionParams::Declare(Fields<DetectionParams>& fields) {
  DeclareReading(fields, "./data/imgrec.rec");
  fields.Optional("aug_seq", &DetectionParams::aug_seq, "det_aug_default",
                  "The augmenter, of which there is one.");
  fields.Optional("label_width", &DetectionParams::label_width, "-1",
                  "The number of labels that each image has, or -1 if it varies.");
  fields.Optional(
      "label_pad_width", &DetectionParams::label_pad_width, "0",
      "If above 0, the room for labels in a row. Otherwise it is the most that an image has.");
  fields.Optional("label_pad_value", &DetectionParams::label_pad_value, "-1",
                  "What fills the rest of a row of labels.");
  fields.Optional("rand_pad_prob", &DetectionParams::rand_pad_prob, "0",
                  "The chance that an image is put at a random place in a larger one.");
  fields.Optional("max_pad_scale", &DetectionParams::max_pad_scale, "1",
                  "The most times wider and higher that the larger one is.");
  fields.Optional("rand_mirror_prob", &DetectionParams::rand_mirror_prob, "0",
                  "The chance that an image is flipped from left to right.");
  fields.Choice("resize_mode", &DetectionOptions::resize_mode, {"force", "shrink", "fit"}, "force",
                "Whether an image is stretched to data_shape, or keeps its aspect ratio and is "
                "only shrunk to fit, or is also enlarged.");
  DeclareResizing<DetectionOptions>(fields, "127");
  DeclareCropSamplers(fields);
  DeclareColors(fields);
  DeclareNormalization(fields, "0");
}

}  // namespace mxnet::io
