"""The smallest network of each module of gluoncv2, and a small input that it accepts."""

from typing import NamedTuple


class Family(NamedTuple):
    shape: tuple
    options: dict
    others: tuple = ()  # The inputs after the first.
    hybridizes: bool = True


# Most classifiers end in a pooling window of a fixed size, which settles the size of the image.
# IBPPose takes smaller ones, but then normalizes so few pixels that rounding decides the results.
_BY_SIZE = {
    32: """
        densenet40_k12_bc_cifar10 diapreresnet20_cifar10 diaresnet20_cifar10 fractalnet_cifar10
        nin_cifar10 octresnet20_ad2_cifar10 preresnet20_cifar10 pyramidnet110_a48_cifar10
        resdropresnet20_cifar10 resnet20_cifar10 resnext20_64x1d_cifar10 rir_cifar10 ror3_56_cifar10
        sepreresnet20_cifar10 seresnet20_cifar10 shakedropresnet20_cifar10
        shakeshakeresnet20_2x16d_cifar10 wrn16_10_cifar10 wrn20_10_1bit_cifar10
        xdensenet40_2_k24_bc_cifar10
    """,
    64: """
        alphapose_fastseresnet101b_coco bisenet_resnet18_celebamaskhq centernet_resnet18_voc
        cgnet_cityscapes dabnet_cityscapes danet_resnetd50b_cityscapes
        deeplabv3_resnetd50b_cityscapes dicenet_wd5 fastscnn_cityscapes fcn8sd_resnetd50b_cityscapes
        fpenet_cityscapes icnet_resnetd50b_cityscapes isqrtcovresnet18 lednet_cityscapes
        lwopenpose2d_mobilenet_cmupan_coco pspnet_resnetd50b_cityscapes regnetz002 resnestabc14
        resneta10 resnetd50b simplepose_mobile_mobilenetv3_small_w1_coco simplepose_resnet18_coco
    """,
    128: """
        scnet50 sinet_cityscapes
    """,
    192: """
        lffd20x5s320v2_widerface
    """,
    224: """
        airnet50_1x64d_r16 airnext50_32x4d_r2 alexnetb bagnet9 bam_resnet18 bninception
        cbam_resnet18 channelnet condensenet74_c8_g8 crunet56 crunet56b darknet53 darknet_tiny darts
        densenet121 diapreresnet10 diaresnet10 diracnet18v2 dla46xc dpn68 drnd22 efficientnet_b0
        efficientnet_edge_small_b espnetv2_wd2 fastseresnet101b fbnet_cb fdmobilenet_wd4
        fdmobilenet_wd4_cub fishnet99 ghostnet hardnet39ds hrnet_w18_small_v1 ibn_densenet121
        ibn_resnet50 ibn_resnext50_32x4d ibnb_resnet50 igcv3_wd4 irevnet301 menet108_8x1_g3 mixnet_s
        mnasnet_small mobilenet_wd4 mobilenetb_wd4 mobilenetv2b_wd4 mobilenetv3_small_w7d20 msdnet22
        nasnet_4a1056 octresnet10_ad2 peleenet preresnet18_wd4 proxylessnas_mobile
        proxylessnas_mobile_cub pyramidnet101_a360 regnetv002 res2net50_w14_s8 resattnet56
        resnet10_cub resnet18_wd4 resnext14_32x2d selecsls42 senet16 sepreresnet10 seresnet10
        seresnet10_cub seresnext50_32x4d sharesnet18 shufflenet_g1_wd4 shufflenetv2_wd2
        shufflenetv2b_wd2 sknet50 sparsenet121 spnasnet sqnxt23_w1 squeezenet_v1_1 vgg11 vovnet27s
        wrn50_2 xdensenet121_2 zfnet
    """,
    256: "ibppose_coco",
    299: """
        inceptionresnetv1 inceptionresnetv2 inceptionv3 inceptionv4 xception
    """,
    331: """
        pnasnet5large polynet
    """,
}
# These normalize what is, or becomes, one number for each channel. A lone image leaves no trace.
# With one, rounding also moves FishNet's and SqueezeNext's gradients 4% from those in float64.
_BATCHES = {
    2: "darts fishnet99 rir_cifar10 sqnxt23_w1 wrn20_10_1bit_cifar10",
    4: """
        bam_resnet18 bisenet_resnet18_celebamaskhq deeplabv3_resnetd50b_cityscapes
        fastscnn_cityscapes ghostnet icnet_resnetd50b_cityscapes inceptionresnetv1
        pspnet_resnetd50b_cityscapes resnestabc14 sinet_cityscapes sknet50
    """,
}
# These use autograd.Function, draw from NumPy at each call, or ask for their input's shape.
_IMPERATIVE = """
    bisenet_resnet18_celebamaskhq efficientnet_edge_small_b fractalnet_cifar10 irevnet301
    isqrtcovresnet18 lednet_cityscapes resdropresnet20_cifar10 shakedropresnet20_cifar10
    shakeshakeresnet20_2x16d_cifar10 wrn20_10_1bit_cifar10
"""


def _image_family(name, size):
    batch = next((count for count, names in _BATCHES.items() if name in names.split()), 1)
    options = {"in_size": (size, size)} if 32 < size < 224 else {}
    if name.startswith(("cgnet", "dabnet", "fpenet", "lednet")):
        options["fixed_size"] = True
    if name.startswith(("alphapose", "simplepose")):
        options["return_heatmap"] = True
    return Family((batch, 3, size, size), options, hybridizes=name not in _IMPERATIVE.split())


FAMILIES = {
    **{name: _image_family(name, size) for size in _BY_SIZE for name in _BY_SIZE[size].split()},
    "jasper5x3": Family((1, 64, 48), {"from_audio": False}, ([46],)),
    "jasperdr10x5_en": Family((1, 64, 48), {"from_audio": False}, ([46],)),
    "quartznet5x5_en_ls": Family((1, 64, 48), {"from_audio": False}, ([46],)),
    "nvpattexp116bazel76": Family((2, 8, 16, 29), {}, ([3, 1],)),
    "visemenet20": Family(
        (34, 8, 195), {"dropout_rate": 0}, ([[0.5] * 76] * 34,), hybridizes=False
    ),
    "voca8flame": Family((2, 1, 16, 29), {}, ([3, 1],)),
    "superpointnet": Family((1, 1, 64, 64), {"in_size": (64, 64)}, hybridizes=False),
    "ntsnet_cub": Family((1, 3, 448, 448), {"aux": True}, hybridizes=False),
}
