package AI::MXNet::Module::ExecutorGroup;

# One executor for each device, each of which runs its part of a batch.

use v5.36;
use experimental qw(for_list);

use List::Util qw(sum0 uniq);

use AI::MXNet::Context;
use AI::MXNet::Error qw(fail);
use AI::MXNet::NDArray;
use AI::MXNet::Types qw(same_shape shape_text);

# Takes the `symbol`, its `contexts` and their `workload`; `inputs`, which describes the data and
# the labels; `param_names`; a hash as `grad_req`; and maybe a `lender` of the parameters.
sub new ($class, %self) {
    my $lender = delete $self{lender};
    my $self   = bless \%self, $class;
    $self->_share_out;
    my %is_argument = map { $_ => 1 } $self{symbol}->list_arguments->@*;

    # A label that the graph does not read is there for the metric.
    my @inputs = grep { $is_argument{ $_->name } } $self{inputs}->@*;
    for my $device (keys $self{contexts}->@*) {
        my $executor = $self{symbol}->simple_bind({
            ctx              => $self{contexts}[$device],
            shapes           => { map { $_->name => $self->_shape_on($device, $_) } @inputs },
            type_dict        => { map { $_->name => $_->dtype } @inputs },
            grad_req         => $self{grad_req},
            shared_exec      => $lender && $lender->{executors}[$device],
            shared_arg_names => $self{param_names},
        });
        push $self{executors}->@*, $executor;
        for my $kind (qw(arg grad aux)) {
            my $method = "${kind}_dict";
            for my ($name, $array) ($executor->$method->%*) {
                push $self{$kind}{$name}->@*, $array if defined $array;
            }
        }
    }
    $self{output_axes} = [map { index $_->attr('__layout__') // 'N', 'N' } $self{symbol}->@*];
    return $self;
}

# Gives each device a part in proportion to its load. The last takes up the rounding.
sub _share_out ($self) {
    my @sizes = uniq map { $_->shape->[$_->batch_axis] // () }
        grep { $_->batch_axis >= 0 } $self->{inputs}->@*;
    my @loads = $self->{workload}->@*;
    fail('the inputs need one batch size to be shared out, but have ' . join ', ', @sizes)
        if @loads > 1 && @sizes != 1;
    my $size  = $self->{batch_size} = $sizes[0] // 1;
    my $begin = 0;
    for my $device (keys @loads) {
        my $end = $device == $#loads ? $size
            : $begin + sprintf '%.0f', $loads[$device] * $size / sum0(@loads);
        fail("a batch of $size shared out as (@loads) leaves a device empty") if $end <= $begin;
        push $self->{parts}->@*, [$begin, $end];
        $begin = $end;
    }
    return;
}

sub _shape_on ($self, $device, $input) {
    my ($shape, $axis) = ($input->shape, $input->batch_axis);
    my ($begin, $end)  = $self->{parts}[$device]->@*;
    $shape->[$axis] = $end - $begin if $axis >= 0 && $self->{parts}->@* > 1;
    return $shape;
}

sub batch_size ($self) { return $self->{batch_size} }

# A variable's arrays by device. The kinds are arg, grad and aux.
sub copies ($self, $kind, $name) { return ($self->{$kind}{$name} // [])->@* }

sub _shard ($self, $array, $axis, $device) {
    return $array if $axis < 0 || $self->{parts}->@* == 1;
    my ($begin, $end) = $self->{parts}[$device]->@*;
    return $array->slice(('X') x $axis, [$begin, $end - 1]);
}

sub _joined ($parts, $axis) {
    return $parts->[0] if $axis < 0 || @$parts == 1;
    my $ctx = $parts->[0]->context;
    return AI::MXNet::NDArray->concat((map { $_->as_in_context($ctx) } @$parts), dim => $axis);
}

# `$arrays` has one for each of the first inputs.
sub forward ($self, $arrays, $is_train) {
    for my $place (keys @$arrays) {
        my $input   = $self->{inputs}[$place];
        my @targets = $self->copies(arg => $input->name);
        $self->_shard($arrays->[$place], $input->batch_axis, $_)->copyto($targets[$_])
            for keys @targets;
    }
    $_->forward($is_train ? 1 : 0) for $self->{executors}->@*;
    return;
}

sub backward ($self, @grads) {
    fail(sprintf 'got %d gradients for %d outputs', 0 + @grads, 0 + $self->{output_axes}->@*)
        if @grads > $self->{output_axes}->@*;
    for my $device (keys $self->{executors}->@*) {
        my ($ctx, $axes) = ($self->{contexts}[$device], $self->{output_axes});
        my @parts = map { $self->_shard($grads[$_], $axes->[$_], $device) } keys @grads;
        $self->{executors}[$device]->backward([map { $_->as_in_context($ctx) } @parts]);
    }
    return;
}

sub outputs ($self, $merges) {
    my @by_device = map { $_->outputs } $self->{executors}->@*;
    my @outputs;
    for my $place (keys $self->{output_axes}->@*) {
        my $parts = [map { $_->[$place] } @by_device];
        push @outputs, $merges ? _joined($parts, $self->{output_axes}[$place]) : $parts;
    }
    return \@outputs;
}

sub input_grad ($self, $input, $merges) {
    my $parts = [$self->copies(grad => $input->name)];
    return $merges ? _joined($parts, $input->batch_axis) : $parts;
}

# New arrays on the CPU. The devices' auxiliary states drift apart, so those are their mean.
sub read ($self, $kind, $names) {
    my $cpu = AI::MXNet::Context->new('cpu');
    my %values;
    for my $name (@$names) {
        my ($first, @others) = $self->copies($kind, $name);
        $values{$name} = $first->copyto($cpu);
        next if $kind ne 'aux' || !@others;
        my @wide = map { $_->as_in_context($cpu)->astype('float64') } $first, @others;
        $values{$name} .= AI::MXNet::NDArray->add_n(@wide) / @wide;
    }
    return \%values;
}

# Takes a hash of arrays for each kind, and changes nothing unless all of them fit.
sub write ($self, %values) {
    my @copies;
    for my ($kind, $arrays) (%values) {
        for my $name (sort keys %$arrays) {
            my @targets = $self->copies($kind, $name);
            my $source  = $targets[0]->_operand($arrays->{$name});
            fail(sprintf '%s has shape %s; the symbol needs %s',
                $name, map { shape_text($_->shape) } $source, $targets[0])
                if !same_shape($source->shape, $targets[0]->shape);
            push @copies, map { [$source, $_] } @targets;
        }
    }
    $_->[0]->copyto($_->[1]) for @copies;
    return;
}

1;
