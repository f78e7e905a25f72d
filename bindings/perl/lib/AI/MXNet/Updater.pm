package AI::MXNet::Updater;

use v5.36;
use experimental qw(for_list);

use AI::MXNet::Arguments qw(arguments as_list);
use AI::MXNet::AutoGrad;
use AI::MXNet::Classes qw(short_name);
use AI::MXNet::Error   qw(caution fail shown);
use AI::MXNet::Files   qw(read_bytes);
use AI::MXNet::NDArray;
use AI::MXNet::NDArray::Calls qw(array_handles);
use AI::MXNet::Types          qw(shape_text);

use overload '&{}' => sub ($self, @) { sub (@args) { $self->call(@args) } }, fallback => 1;

use constant ND => 'AI::MXNet::NDArray';

# `saved` has the arrays of each loaded state, until its weight shows where and how to keep them.
sub new ($class, $optimizer) {
    fail("the optimizer is ${\ shown($optimizer)}; expected an AI::MXNet::Optimizer")
        if !($optimizer isa AI::MXNet::Optimizer);
    return bless { optimizer => $optimizer, states => {}, saved => {}, counts => {} }, $class;
}

sub optimizer ($self) { return $self->{optimizer} }

sub call ($self, $index, $grad, $weight) {
    my ($indices, $grads, $weights) = map { [as_list($_)] } $index, $grad, $weight;
    fail(sprintf 'got %d indices, %d gradients and %d weights',
        map { scalar @$_ } $indices, $grads, $weights)
        if @$grads != @$indices || @$weights != @$indices;
    array_handles('a gradient', @$grads);
    array_handles('a weight',   @$weights);
    my @states = map { $self->_state($indices->[$_], $weights->[$_]) } keys @$indices;

    # Updaters may share an optimizer, and each counts the steps of its own weights.
    local $self->{optimizer}{_counts} = $self->{counts};
    AI::MXNet::AutoGrad->pause(sub {
        $self->_update($indices->[$_], $weights->[$_], $grads->[$_], $states[$_]) for keys @states;
    });
    return;
}

sub _update ($self, $index, $weight, $grad, $state) {
    my ($optimizer, $master) = ($self->{optimizer}, $state->{master});
    return $optimizer->update($index, $weight, $grad, $state->{own}) if !defined $master;
    $optimizer->update($index, $master, $grad->astype('float32'), $state->{own});
    return $master->copyto($weight);
}

sub _arrays_in ($value) {
    return ref $value eq 'ARRAY' ? map { _arrays_in($_) } @$value : $value // ();
}

sub _arrays_of ($state) { return _arrays_in([@$state{qw(master own)}]) }

sub _state ($self, $index, $weight) {
    my ($state, $place) = ($self->{states}{$index}, '' . $weight->context);
    return $state if $state && $state->{place} eq $place;
    my $earlier = $state ? [_arrays_of($state)] : $self->{saved}{$index};

    my $master;
    if ($weight->dtype eq 'float16') {
        $master = $weight->detach->astype('float32') if $self->{optimizer}{multi_precision};
        caution('small updates vanish in float16 weights; multi_precision => 1 would keep them')
            if !defined $master;
    }
    my $own = $self->{optimizer}->create_state($index, $master // $weight);
    $state = { place => $place, master => $master, own => $own };
    _restore($index, $earlier, [_arrays_of($state)]) if $earlier;
    delete $self->{saved}{$index};
    return $self->{states}{$index} = $state;
}

sub _restore ($index, $sources, $targets) {
    my ($has, $needs) = map {
        join(', ', map { shape_text($_->shape) } @$_) || 'none'
    } $sources, $targets;
    fail("the saved state of weight $index has the shapes $has, but the optimizer needs $needs")
        if $has ne $needs;
    $sources->[$_]->copyto($targets->[$_]) for keys @$sources;
    return;
}

sub _number ($value) { return ND->array([$value], dtype => 'float64') }

sub get_states ($self, @args) {
    my ($with_rate) = arguments(\@args, dump_optimizer => 0);
    my $optimizer   = $self->{optimizer};
    my @keys        = $optimizer->_progress_keys;
    push @keys, 'learning_rate' if $with_rate && !$optimizer->{lr_scheduler};
    my %file = (
        'optimizer:' . short_name($optimizer) => _number(1),
        (map { ("progress:$_" => _number($optimizer->{$_})) } @keys),
        (map { ("count:$_"    => _number($self->{counts}{$_})) } keys $self->{counts}->%*),
    );
    my %states = map { $_ => [_arrays_of($self->{states}{$_})] } keys $self->{states}->%*;
    for my ($index, $arrays) (%states, $self->{saved}->%*) {
        $file{"state$_:$index"} = $arrays->[$_] for keys @$arrays;
    }

    # The library writes this format only to a file.
    require File::Temp;
    my $folder = File::Temp->newdir;
    ND->save("$folder/states", \%file);
    return read_bytes("$folder/states");
}

sub set_states ($self, $bytes) {
    my $optimizer = $self->{optimizer};
    my $file      = eval { ND->load_frombuffer($bytes) }
        // fail('these are not optimizer states that Perl saved: ' . $@->message);
    my %parts;
    for my ($key, $array) (ref $file eq 'HASH' ? %$file : ()) {
        my ($kind, $name) = split /:/, $key, 2;
        $parts{$kind}{ $name // '' } = $array;
    }
    my ($owner) = keys %{ $parts{optimizer} // fail('these arrays are not optimizer states') };
    fail("these are the states of $owner, not of " . short_name($optimizer))
        if $owner ne short_name($optimizer);

    my %counts = map { $_ => $parts{count}{$_}->asscalar } keys %{ $parts{count} // {} };
    my %saved  = map { $_ => [] } keys %counts;
    for (my $place = 0; my $arrays = $parts{"state$place"}; $place++) {
        push $saved{$_}->@*, $arrays->{$_} for keys %$arrays;
    }
    my @keys = grep { defined $parts{progress}{$_} } $optimizer->_progress_keys, 'learning_rate';
    @$optimizer{@keys} = map { $_->asscalar } $parts{progress}->@{@keys};
    @$self{qw(states saved counts)} = ({}, \%saved, \%counts);
    return;
}

1;

__END__

=head1 NAME

AI::MXNet::Updater - applies an optimizer to weights, and keeps its state for each

=head1 SYNOPSIS

    my $updater = mx->opt->get_updater(mx->opt->Adam);
    $updater->call(0, $gradient, $weight);
    $other->set_states($updater->get_states);

=head1 METHODS

=head2 new, optimizer

An updater for an L<AI::MXNet::Optimizer>, and that optimizer.

=head2 call

    $updater->call($index, $gradient, $weight)

Updates a weight in place, or several if all three are lists. An index is a number or a name. The
object also acts as a code reference for this.

=head2 get_states

The states and the counts of updates, as the bytes of a F<.params> file. With
C<< dump_optimizer => 1 >> they include the learning rate. They hold arrays and no code. Python
keeps its states as pickles, so neither language reads the other's.

=head2 set_states

Restores those bytes, for an optimizer of the same class and settings. If they are not such states,
nothing changes. A state that does not fit its weight is refused at that weight's next update.

=cut
