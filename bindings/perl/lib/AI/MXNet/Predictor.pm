package AI::MXNet::Predictor;

use v5.36;

use AI::MXNet::Arguments qw(REQUIRED arguments as_list named_arguments);
use AI::MXNet::Context;
use AI::MXNet::Native qw(c_bytes c_names c_string native_handles native_result native_strings);
use AI::MXNet::NDArray;
use AI::MXNet::NDArray::Calls qw(wrap_array);

use parent 'AI::MXNet::Native::Handle';

sub _freer ($) { return 'MxweaveModelFree' }

sub new ($class, @args) {
    my ($symbol_file, $param_file, $ctx, $outputs) = arguments(\@args,
        symbol_file => REQUIRED, param_file => REQUIRED, ctx => undef, output_names => undef);
    my @outputs = map { c_string('an output name', $_) } as_list($outputs);
    my $handle  = native_result(
        MxweaveModelLoad => c_bytes('symbol_file', $symbol_file),
        c_bytes('param_file', $param_file), AI::MXNet::Context->_of($ctx)->_codes,
        scalar @outputs, \@outputs,
    );
    return bless { handle => $handle }, $class;
}

sub input_names ($self)  { return [native_strings(MxweaveModelListInputs  => $self->{handle})] }
sub output_names ($self) { return [native_strings(MxweaveModelListOutputs => $self->{handle})] }

sub predict ($self, @args) {
    my $inputs = named_arguments('predict', @args);
    my @names  = keys %$inputs;
    my @arrays = map { $_ isa AI::MXNet::NDArray ? $_ : AI::MXNet::NDArray->array($_) }
        @$inputs{@names};
    my @outputs = native_handles(MxweaveModelPredict => $self->{handle}, scalar @names,
        c_names(@names), [map { $_->handle } @arrays]);
    return [map { wrap_array($_) } @outputs];
}

1;

__END__

=head1 NAME

AI::MXNet::Predictor - runs a trained model on inputs of any shape

=head1 SYNOPSIS

    my $model    = mx->model->Predictor('model-symbol.json', 'model-0000.params');
    my ($scores) = $model->predict(data => $images)->@*;

=head1 METHODS

=head2 new

    AI::MXNet::Predictor->new($symbol_file, $param_file, ctx => mx->cpu, output_names => \@names)

Loads a checkpoint, or a network that Gluon exported. C<output_names> chooses among the graph's
internal values; by default the outputs are the graph's.

=head2 input_names, output_names

The variables that are neither stored nor only the labels of loss layers, and the outputs.

=head2 predict

Takes each input by name, as an array or anything that C<< mx->nd->array >> takes, and returns a
list of new arrays.

=cut
