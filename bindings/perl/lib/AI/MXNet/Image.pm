package AI::MXNet::Image;

use v5.36;

use AI::MXNet::Arguments qw(options);
use AI::MXNet::Context;
use AI::MXNet::Files  qw(bytes_of);
use AI::MXNet::Native qw(c_bytes);
use AI::MXNet::NDArray;

use constant ND => 'AI::MXNet::NDArray';

sub imdecode ($, $file, @args) {
    if (!($file isa AI::MXNet::NDArray)) {
        $file = bytes_of('the image file', $file);
        $file = ND->_from_bytes(\$file, [length $file], AI::MXNet::Context->new, 'uint8');
    }
    return ND->_cvimdecode($file, @args);
}

sub imread ($, $path, @args) {
    # By name, since a file may be called what a parameter is.
    my %options = options(\@args, flag => 1, to_rgb => 1, out => undef);
    return ND->_cvimread({ %options, filename => c_bytes('the file name', $path) });
}

sub imresize ($, @args)       { return ND->_cvimresize(@args) }
sub copyMakeBorder ($, @args) { return ND->_cvcopyMakeBorder(@args) }

1;

__END__

=head1 NAME

AI::MXNet::Image - image files as arrays

=head1 SYNOPSIS

    my $image = mx->image->imresize(mx->image->imread('cat.jpg'), 224, 224);
    my $input = mx->nd->image->to_tensor($image);

=head1 CLASS METHODS

C<< mx->image >> is this class. An image is a uint8 array of the shape [height, width, channels].
The operators that crop, flip, jitter and normalize one are in C<< mx->nd->image >> and
C<< mx->sym->image >>.

=head2 imread, imdecode

    mx->image->imread($path, flag => 1, to_rgb => 1)
    mx->image->imdecode($bytes, flag => 1, to_rgb => 1)

Decode a file, or its bytes. A C<flag> of 0 gives one channel of grey, and without C<to_rgb> the
order is BGR.

=head2 imresize

    mx->image->imresize($image, $width, $height, interp => 1)

C<interp> is 0 for nearest, 1 for bilinear, 2 for bicubic, 3 for area and 4 for Lanczos.

=head2 copyMakeBorder

    mx->image->copyMakeBorder($image, $top, $bottom, $left, $right, type => 0, value => 0)

Puts a border around an image.

=cut
