package AI::MXNet::Gluon::Utils;

use v5.36;

use List::Util qw(any min);
use POSIX      qw(isfinite);

use AI::MXNet::Arguments qw(REQUIRED arguments as_list integer_of);
use AI::MXNet::AutoGrad;
use AI::MXNet::Classes qw(number_of);
use AI::MXNet::Error   qw(caution fail);
use AI::MXNet::NDArray;
use AI::MXNet::NDArray::Calls qw(array_handles);
use AI::MXNet::Types          qw(shape_text);

use constant ND => 'AI::MXNet::NDArray';

my @SPLITTING = (batch_axis => 0, even_split => 1);

sub split_data ($, @args) {
    my ($data, $count, $axis, $is_even) =
        arguments(\@args, data => REQUIRED, num_slice => REQUIRED, @SPLITTING);
    array_handles('the data', $data);
    integer_of(num_slice => $count, 1);
    my $shape = shape_text($data->shape);
    my $size  = $data->shape->[integer_of(batch_axis => $axis)]
        // fail("the shape $shape has no axis $axis");
    my ($length, $longer) = (int($size / $count), $size % $count);
    fail("axis $axis of the shape $shape is too short for $count slices") if !$length;
    fail("axis $axis of the shape $shape does not divide into $count equal slices; change the "
        . 'batch size, or pass even_split => 0')
        if $is_even && $longer;
    my @bounds = map { $_ * $length + min($_, $longer) } 0 .. $count;
    return [map { $data->slice_axis($axis, @bounds[$_ - 1, $_]) } 1 .. $count];
}

sub split_and_load ($class, @args) {
    my ($data, $contexts, @splitting) =
        arguments(\@args, data => REQUIRED, ctx_list => REQUIRED, @SPLITTING);
    my @contexts = as_list($contexts) or fail('ctx_list is empty');
    $data = ND->array($data, $contexts[0]) if !($data isa AI::MXNet::NDArray);
    my $slices = @contexts == 1 ? [$data] : $class->split_data($data, 0 + @contexts, @splitting);
    return [map { $slices->[$_]->as_in_context($contexts[$_]) } keys @contexts];
}

sub clip_global_norm ($, @args) {
    my ($arrays, $limit) = arguments(\@args, arrays => REQUIRED, max_norm => REQUIRED);
    my @arrays = as_list($arrays) or fail('clip_global_norm needs at least one array');
    array_handles('an array to clip', @arrays);
    fail("max_norm is $limit; expected at least 0") if number_of(max_norm => $limit) < 0;
    my $dtype = (any { $_->dtype eq 'float64' } @arrays) ? 'float64' : 'float32';
    return AI::MXNet::AutoGrad->pause(sub {
        my @squares = map { $_->astype($dtype, copy => 0)->square->sum }
            map { $_->stype eq 'default' ? $_ : $_->data } @arrays;
        my $total = ND->add_n(map { $_->as_in_context($arrays[0]->context) } @squares);
        my $norm  = sqrt $total->asscalar;
        my $scale = $limit / ($norm + 1e-8);
        if (!isfinite($norm)) {
            caution("the norm is $norm, so the arrays were not clipped");
        }
        elsif ($scale < 1) {
            $_ *= $scale for @arrays;
        }
        return $norm;
    });
}

1;

__END__

=head1 NAME

AI::MXNet::Gluon::Utils - splitting batches and clipping gradients

=head1 CLASS METHODS

C<< gluon->utils >> is this class.

=head2 split_data

    gluon->utils->split_data($data, $num_slice, batch_axis => 0, even_split => 1)

A list of slices. Unless C<even_split>, the first ones may be longer by one.

=head2 split_and_load

    gluon->utils->split_and_load($data, \@contexts, batch_axis => 0, even_split => 1)

The same, with one slice on each context.

=head2 clip_global_norm

    my $norm = gluon->utils->clip_global_norm(\@arrays, $max_norm);

Scales the arrays in place so that their joint Euclidean norm is at most C<max_norm>, and returns
the norm from before. If that is not finite, it warns and leaves them alone.

=cut
