package AI::MXNet::Gluon::NN;

use v5.36;

use Exporter qw(import);

use AI::MXNet::Gluon::NN::Containers;
use AI::MXNet::Gluon::NN::Basic;
use AI::MXNet::Gluon::NN::Normalization;
use AI::MXNet::Gluon::NN::Windows;

our @EXPORT_OK = qw(nn);

sub nn :prototype() { return 'AI::MXNet::Gluon::NN' }

1;

__END__

=head1 NAME

AI::MXNet::Gluon::NN - the layers of neural networks

=head1 SYNOPSIS

    use AI::MXNet::Gluon::NN qw(nn);

    my $net = nn->HybridSequential;
    $net->name_scope(sub {
        $net->add(nn->Conv2D(16, 3, activation => 'relu'), nn->MaxPool2D, nn->Dense(10));
    });

=head1 LAYERS

=head2 nn

This class, exported on request. Each layer is a class method of it, shown here with its defaults,
and has a class such as C<AI::MXNet::Gluon::NN::Dense>. All take the C<prefix> and
C<params> of a L<block|AI::MXNet::Gluon::Block>. An C<in_units> or C<in_channels> of 0 leaves that
size to the first input. An initializer is an object or a name.

=head2 Containers

=over

=item Sequential, HybridSequential

Feed each block's output to the next. C<add> appends blocks, C<len> counts them, C<at> gives one,
and C<@$net> has all.

=item Lambda($function), HybridLambda($function)

Apply the operator of that name, or code. The hybrid one's code gets C<$F> before the inputs.

=back

=head2 Dense layers

    Dense($units, activation => undef, use_bias => 1, flatten => 1, dtype => 'float32',
        weight_initializer => undef, bias_initializer => 'zeros', in_units => 0)
    Embedding($input_dim, $output_dim, dtype => 'float32', weight_initializer => undef,
        sparse_grad => 0)
    Dropout($rate, axes => [])
    Flatten

With C<flatten>, all axes but the first make up the features, and otherwise only the last. With
C<sparse_grad>, the gradient has only the rows that were looked up. Along C<axes>, values are
dropped together.

=head2 Activations

    Activation($activation)    # relu, sigmoid, softrelu, softsign or tanh
    LeakyReLU($alpha)
    PReLU(alpha_initializer => mx->init->Constant(0.25), in_channels => 1)
    ELU(alpha => 1)
    SELU
    GELU
    Swish(beta => 1)

=head2 Normalization

    BatchNorm(axis => 1, momentum => 0.9, epsilon => 1e-5, center => 1, scale => 1,
        use_global_stats => 0, running_mean_initializer => 'zeros',
        running_variance_initializer => 'ones', in_channels => 0)
    InstanceNorm(axis => 1, epsilon => 1e-5, center => 1, scale => 0, in_channels => 0)
    LayerNorm(axis => -1, epsilon => 1e-5, center => 1, scale => 1, in_channels => 0)
    GroupNorm(num_groups => 1, epsilon => 1e-5, center => 1, scale => 1)

C<scale> and C<center> say whether C<gamma> and C<beta> are learned. They start from
C<< gamma_initializer => 'ones' >> and C<< beta_initializer => 'zeros' >>.

=head2 Convolutions

    Conv2D($channels, $kernel_size, strides => 1, padding => 0, dilation => 1, groups => 1,
        layout => 'NCHW', activation => undef, use_bias => 1, weight_initializer => undef,
        bias_initializer => 'zeros', in_channels => 0)

C<Conv1D> and C<Conv3D> have the layouts C<NCW> and C<NCDHW>, and any may have its channels last.
C<Conv1DTranspose> to C<Conv3DTranspose> also take C<< output_padding => 0 >>, after C<padding>. A
size is one number for all spatial axes, or a list with one for each.

=head2 Pooling and padding

    MaxPool2D(pool_size => 2, strides => undef, padding => 0, layout => 'NCHW', ceil_mode => 0)
    AvgPool2D(..., count_include_pad => 1)
    GlobalMaxPool2D(layout => 'NCHW')
    GlobalAvgPool2D(layout => 'NCHW')
    ReflectionPad2D(padding => 0)

The poolings come in 1D and 3D too. C<strides> defaults to C<pool_size>, and C<ceil_mode> keeps a
last window that overhangs the input. A reflection's padding is one width for all four sides, or
eight: before and after each axis.

=cut
