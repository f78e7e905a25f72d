package AI::MXNet::DataIter;

use v5.36;

use AI::MXNet::Error qw(fail);

use overload
    '<>'  => sub ($self, @) { wantarray ? $self->_rest : $self->next },
    '@{}' => sub ($self, @) { $self->reset; [$self->_rest] },
    fallback => 1;

sub _rest ($self) {
    my @batches;
    while (my $batch = $self->next) { push @batches, $batch }
    return @batches;
}

sub next ($self)  { return fail(ref($self) . ' does not define next') }
sub reset ($self) { return fail(ref($self) . ' does not define reset') }

sub provide_data ($self)  { return $self->{provide_data} }
sub provide_label ($self) { return $self->{provide_label} // [] }
sub batch_size ($self)    { return $self->{batch_size} }

1;

__END__

=head1 NAME

AI::MXNet::DataIter - the base of iterators over batches

=head1 DESCRIPTION

L<AI::MXNet::IO> makes the library's iterators. One of your own is a hash with C<provide_data>,
C<provide_label> and C<batch_size>, blessed into a subclass that defines C<next> and C<reset>.

C<< <$iterator> >> reads batches as it would lines, and C<@$iterator> has all those of a new epoch.

=head1 METHODS

=head2 next

The next C<DataBatch>, or undef at the end of the epoch. A batch may be kept.

=head2 reset

Starts the next epoch.

=head2 provide_data, provide_label

A list with a C<DataDesc> for each array of a batch.

=head2 batch_size

The number of examples in a batch.

=cut
