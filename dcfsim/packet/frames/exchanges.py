"""Attempts, frame by frame: the NAV, responses, and when an attempt has failed (rules 7 to 10)."""

from collections.abc import Callable

from dcfsim.mac.attempts import ACKNOWLEDGED, CF_END, LOST, SUCCESS, Attempt, AttemptResult, Outcome
from dcfsim.mac.edcaf import GOES_ON, Edcaf
from dcfsim.mac.exchange import Exchange, Frame
from dcfsim.mac.queue import Queue
from dcfsim.packet.bss import Run
from dcfsim.packet.frames.agenda import DETECTION, ENDS, PHASES, SENDING, TIMEOUTS, Agenda, Steps
from dcfsim.packet.frames.contention import Contention
from dcfsim.packet.frames.counters import FEW_NODES
from dcfsim.packet.frames.deferrals import ANY_NAV, NAV
from dcfsim.packet.frames.masks import nodes_of
from dcfsim.packet.frames.members import Members
from dcfsim.packet.frames.radios import Radios
from dcfsim.packet.frames.signals import Formats, Signal
from dcfsim.packet.frames.tallies import Airtime, cause_of_loss
from dcfsim.packet.frames.undisturbed import Forecast, forecast_of
from dcfsim.packet.tracer import Tracer

MOST_FORECASTS = 10_000  # a trace's packets have many sizes


class AttemptState:
    """How far an attempt has got."""

    __slots__ = (
        "arrived", "attempt", "edcaf", "got_cts", "holder", "is_reduced", "measured_db", "nav_ns", "outcome",
        "receiver", "signal", "sinr_db", "timeout_ns",
    )  # fmt: skip
    signal: Signal  # its latest frame
    timeout_ns: int

    def __init__(self, edcaf: Edcaf, attempt: Attempt, holder: int, receiver: int) -> None:
        self.edcaf, self.attempt, self.holder, self.receiver = edcaf, attempt, holder, receiver
        self.is_reduced = attempt.tx_vector.tx_power_dbm < attempt.queue.link.tx_power_dbm
        self.nav_ns = 0  # as its latest request announced it
        self.outcome = SUCCESS  # so far
        self.arrived = 0  # the set of its MPDUs that did
        self.got_cts = False
        self.measured_db: float | None = None  # the SINR of its latest request, if a rate control wants it,
        self.sinr_db: float | None = None  # and of the latest whose response has come

    def result(self) -> AttemptResult:
        return AttemptResult(self.outcome, self.arrived, self.got_cts, self.sinr_db)


class Exchanges:
    def __init__(
        self, run: Run, members: Members, agenda: Agenda, radios: Radios, tracer: Tracer | None
    ) -> None:
        self._members, self._agenda, self._radios, self._tracer = members, agenda, radios, tracer
        self._reception, self._deferrals = radios.reception, radios.deferrals
        self._timing = run.scenario.phy.link.timing
        self._formats = Formats(run.scenario, reads_second_header=radios.spectrum is not None)
        self.contention = Contention(run, members, agenda, radios, self._open_txop, tracer)
        self.airtimes = [
            Airtime(self.contention.neighbours, number) for number in range(len(members.networks))
        ]
        self._airtime_of = [self.airtimes[number] for number in members.network]
        self.under_way: dict[int, AttemptState] = {}  # by holder, for as long as its TXOP lasts
        self.watchers: list[Callable[[int], bool]] = []
        self._has_emitters = radios.spectrum is not None or radios.is_wide  # else each node is its only one
        is_small = len(members.networks) == 1 and len(members.nodes) <= FEW_NODES
        self._has_forecasts = is_small and not (tracer or radios.spectrum or self._reception.powers.fades)
        self._forecasts: dict[tuple[Exchange, Queue], Forecast | None] = {}
        self._arrivals = members.networks[0].arrivals
        self._awaiting = 0  # the nodes whose timeout is running

    def _open_txop(self, edcaf: Edcaf, holder: int) -> None:
        attempt = edcaf.attempt if edcaf.is_planned else edcaf.begin()
        if self.under_way or not (self._has_forecasts and self._play_at_once(edcaf, attempt, holder)):
            self._agenda.start(self._play(edcaf, attempt, holder))

    def forget_forecasts(self) -> None:
        """The powers have changed, or who is present."""
        self._forecasts.clear()

    def _play_at_once(self, edcaf: Edcaf, attempt: Attempt, holder: int) -> bool:
        """Play the whole attempt ahead of the clock, if nothing can disturb it. Returns whether it has."""
        start_ns, exchange, contention = edcaf.start_ns, attempt.exchange, self.contention
        end_ns = start_ns + exchange.success_ns
        if attempt.mpdus != 1 or end_ns > self._arrivals.next_ns or end_ns >= self._agenda.until_ns:
            return False
        if (key := (exchange, attempt.queue)) not in self._forecasts:
            self._note_forecast(edcaf, attempt, holder)
        forecast = self._forecasts[key]
        if not forecast or self._radios.sending or self._deferrals.any_after(start_ns):
            return False
        if contention.anybody_starts(forecast.stops, start_ns) or not self._reception.draws_reach(
            forecast.least_draws
        ):
            return False
        contention.stop(forecast.stops, start_ns)
        if forecast.nav and (nav_ns := edcaf.announce(attempt, exchange.requests[-1])) > end_ns:
            self._deferrals.add(NAV, forecast.nav, nav_ns, holder)
        self.airtimes[0].add_undisturbed(exchange.success_ns)
        self._release(edcaf, holder, edcaf.finish(attempt, ACKNOWLEDGED, end_ns, end_ns), end_ns)
        contention.update(end_ns)
        return True

    def _note_forecast(self, edcaf: Edcaf, attempt: Attempt, holder: int) -> None:
        powers, queue, access, forecast = self._reception.powers, attempt.queue, edcaf.access, None
        has_one_nav = not (access.txop_ns or (access.qos and access.rts))
        if has_one_nav and not queue.losses and attempt.tx_vector.width_mhz == powers.tuning.widest_mhz:
            ends = holder, self._members.node_of[queue.receiver]
            forecast = forecast_of(
                attempt.exchange, *ends, self._radios.present, powers, self._formats, self._timing
            )
        if len(self._forecasts) == MOST_FORECASTS:
            self._forecasts.clear()
        self._forecasts[attempt.exchange, queue] = forecast

    def _play(self, edcaf: Edcaf, attempt: Attempt, holder: int) -> Steps:
        """Each frame follows if the one before got through. The holder may have given up meanwhile."""
        radios, contention, sense_ns = self._radios, self.contention, self._timing.sense_ns
        update, frames, start_ns = contention.update, attempt.exchange.frames, edcaf.start_ns
        receiver = self._members.node_of[attempt.queue.receiver]
        state = self.under_way[holder] = AttemptState(edcaf, attempt, holder, receiver)
        airtime = self._airtime_of[holder]
        airtime.open(start_ns)
        expecting = 0  # the nodes that will sense the next frame
        for frame in frames:
            kind, from_ns, to_ns, mode, is_response = frame
            now_ns, end_ns = start_ns + from_ns, start_ns + to_ns
            if from_ns:
                yield now_ns * PHASES + SENDING
            sender = receiver if is_response else holder
            if radios.sending & (1 << sender):  # only where SIFS is so long that whole frames fit into it
                state.outcome, end_ns = Outcome.HIDDEN, now_ns
                contention.stop_expecting(expecting)
                if is_response:
                    self._agenda.start(self._time_out(state))
                else:
                    self._fail(state, now_ns)
                break
            emitter = self._emitter(state, sender) if self._has_emitters else sender
            signal = state.signal = Signal(
                sender, emitter, now_ns, end_ns, self._formats.of(mode), holder, start_ns
            )
            if is_response:
                self._members.nodes[receiver].announce(state.nav_ns)
            elif kind != "CF-End":
                state.nav_ns = edcaf.announce(attempt, frame)
            radios.start(signal)

            detected_ns = now_ns + sense_ns
            yield detected_ns * PHASES + DETECTION
            radios.detect(signal, detected_ns)
            if expecting:
                contention.stop_expecting(expecting)
            update(detected_ns)
            awaiting_this = 0  # the nodes for which this frame takes the place of their timeout
            if signal.locked:
                now_ns += signal.format.header_end_ns
                yield now_ns * PHASES + DETECTION
                if radios.read_header(signal, now_ns):
                    update(now_ns)
                if signal.format.second_header_end_ns and signal.locked:
                    now_ns = signal.start_ns + signal.format.second_header_end_ns
                    yield now_ns * PHASES + DETECTION
                    if radios.read_second_header(signal, now_ns):
                        update(now_ns)
                if awaiting_this := signal.locked & self._awaiting:
                    awaiting_this &= ~signal.undecodable
                    self._awaiting -= awaiting_this
                if self._tracer:
                    self._trace_navs(self._tracer, signal.locked, now_ns)
            if is_response and self._awaiting & (1 << holder):
                self._agenda.start(self._time_out(state))

            yield end_ns * PHASES + ENDS
            self._end(state, frame, awaiting_this)
            if state.outcome is not SUCCESS or frame is frames[-1]:
                break
            next_sender = holder if is_response else receiver
            emitter = self._emitter(state, next_sender) if self._has_emitters else next_sender
            expecting = self._reception.powers.will_sense(emitter) | (1 << receiver)
            contention.expect_frame(expecting)
            update(end_ns)
        airtime.close(state.outcome, start_ns, end_ns)
        update(end_ns)

    def _emitter(self, state: AttemptState, sender: int) -> int:
        """Every frame of an attempt has its width. The holder's have its power too."""
        spectrum, is_limited = self._radios.spectrum, sender == state.holder and state.is_reduced
        if spectrum and spectrum.limited & (1 << sender):
            is_limited = True
        return self._reception.powers.first_emitter(state.attempt.tx_vector.width_mhz, is_limited) + sender

    def _end(self, state: AttemptState, frame: Frame, awaiting_this: int) -> None:
        signal, holder, now_ns = state.signal, state.holder, state.signal.end_ns
        kind, is_response = frame.kind, frame.is_response
        addressee = holder if is_response else state.receiver
        decoded = self._receive_data(state) if kind == "DATA" else self._radios.decode(signal)
        if not is_response and state.attempt.queue.link.adapts and decoded & (1 << addressee):
            state.measured_db = self._radios.last_sinr_db(signal, addressee)
        self._radios.end(signal, decoded)
        reached = decoded & (1 << addressee)
        if kind == "CF-End":
            self._deferrals.cancel(ANY_NAV, decoded | (1 << holder))
            self._finish(state, ACKNOWLEDGED, now_ns, now_ns)
        else:
            if decoded != reached and state.nav_ns > now_ns:
                self._set_navs(state, kind, decoded - reached)
            if not reached:
                if state.outcome is SUCCESS:
                    state.outcome = self._cause(signal, addressee)
            elif kind == "RTS" and self._may_not_answer(state):
                state.outcome = Outcome.RECEIVER_NAV
            if not is_response:
                self._awaiting |= 1 << holder
                state.timeout_ns = now_ns + state.attempt.exchange.timeout_ns
                if state.outcome is not SUCCESS:
                    self._agenda.start(self._time_out(state))
            elif state.outcome is SUCCESS:  # so the holder has not given up
                awaiting_this -= 1 << holder
                state.sinr_db = state.measured_db
                if kind == "CTS":
                    state.got_cts = True
                elif kind == "ACK" and state.sinr_db is None:
                    self._finish(state, ACKNOWLEDGED, now_ns, now_ns)
                else:
                    self._finish(state, state.result(), now_ns, now_ns)
        if awaiting_this:
            for node in nodes_of(awaiting_this):
                self._fail(self.under_way[node], now_ns)
        if self._tracer:
            lost = not reached and state.attempt.kind is not CF_END
            self._tracer.frame(state.attempt, frame, state.edcaf, signal.attempt_ns, lost)
            self._trace_navs(self._tracer, decoded, now_ns)

    def _receive_data(self, state: AttemptState) -> int:
        """Returns the nodes that received any MPDU, and notes which ones the addressee has."""
        queue, mpdus = state.attempt.queue, state.attempt.mpdus
        if mpdus == 1:
            decoded, arrived = self._radios.decode(state.signal), 1
        else:
            decoded, arrived = self._radios.decode_ampdu(state.signal, mpdus, state.receiver)
        if decoded & (1 << state.receiver):
            state.arrived = (
                arrived & queue.draw_survivors(state.attempt.exchange) if queue.losses else arrived
            )
            if not state.arrived:
                decoded -= 1 << state.receiver
                state.outcome = Outcome.FRAME_ERROR
        return decoded

    def _set_navs(self, state: AttemptState, kind: str, nodes: int) -> None:
        if kind == "RTS":
            cts, timing = state.attempt.exchange.frames[1], self._timing
            cts_ns = cts.end_ns - cts.start_ns + cts.mode.preamble_ns
            lapse_ns = state.signal.end_ns + 2 * timing.sifs_ns + cts_ns + 2 * timing.slot_ns
            self._deferrals.add_rts(nodes, state.nav_ns, state.holder, lapse_ns)
        else:
            self._deferrals.add(NAV, nodes, state.nav_ns, state.holder)

    def _may_not_answer(self, state: AttemptState) -> bool:
        """A NAV forbids a CTS. Under EDCA it does not bind towards the holder of the TXOP that set it."""
        holder = state.holder if state.edcaf.access.qos else None
        return bool(self._deferrals.waiting(ANY_NAV, state.signal.end_ns, holder) & (1 << state.receiver))

    def _cause(self, signal: Signal, addressee: int) -> Outcome:
        return cause_of_loss(signal, addressee, self._radios, self._members.network, self._timing.slot_ns)

    def _time_out(self, state: AttemptState) -> Steps:
        """It is started only once it is clear that the header of the response will not prevent it."""
        bit, timeout_ns = 1 << state.holder, state.timeout_ns
        yield timeout_ns * PHASES + TIMEOUTS
        if self._awaiting & bit and self.under_way[state.holder] is state:
            self._awaiting -= bit
            self._fail(state, timeout_ns)
            self.contention.update(timeout_ns)

    def _fail(self, state: AttemptState, now_ns: int) -> None:
        if state.outcome is SUCCESS:  # it has missed the response, which is still on the air
            state.outcome = self._cause(state.signal, state.holder)
        self._airtime_of[state.holder].count_failure(state.outcome)
        end_ns = state.signal.end_ns if state.signal.end_ns < now_ns else now_ns
        result = state.result() if state.arrived or state.got_cts else LOST[state.outcome]
        self._finish(state, result, end_ns, now_ns)

    def _finish(self, state: AttemptState, result: AttemptResult, end_ns: int, now_ns: int) -> None:
        counter = state.edcaf.finish(state.attempt, result, end_ns, now_ns)
        if counter == GOES_ON:
            self._agenda.start(self._go_on(state, now_ns))
        else:
            self._close_txop(state, counter, now_ns)

    def _close_txop(self, state: AttemptState, counter: int, now_ns: int) -> None:
        del self.under_way[state.holder]
        self._release(state.edcaf, state.holder, counter, now_ns)

    def _release(self, edcaf: Edcaf, holder: int, counter: int, now_ns: int) -> None:
        self.contention.close_txop(edcaf, holder, counter)
        if self.watchers:
            self.watchers[:] = [watcher for watcher in self.watchers if not watcher(now_ns)]

    def _go_on(self, last: AttemptState, since_ns: int) -> Steps:
        """SIFS after a response a TXOP goes on without sensing; PIFS after a failure, if all is quiet."""
        edcaf, bit, radios, now_ns = last.edcaf, 1 << last.holder, self._radios, last.edcaf.start_ns
        was_busy = radios.busy() & bit
        yield now_ns * PHASES + SENDING
        busy = radios.sending if last.outcome is SUCCESS else radios.busy()
        may_send = not busy & bit
        if may_send and radios.spectrum and not edcaf.has_run_empty():
            looks_ns = None if last.outcome is SUCCESS else now_ns
            width_mhz, is_limited = last.attempt.tx_vector.width_mhz, last.is_reduced
            may_send = self.contention.fit_to_spectrum(edcaf, last.holder, looks_ns, width_mhz, is_limited)
        if may_send and (attempt := edcaf.proceed()):
            yield from self._play(edcaf, attempt, last.holder)
        else:  # the holder's AIFS has begun with the gap
            self._close_txop(last, edcaf.release(), now_ns)
            self.contention.update(now_ns if was_busy else since_ns)

    def _trace_navs(self, tracer: Tracer, nodes: int, now_ns: int) -> None:
        """Their NAVs may have grown or shrunk."""
        for until_ns, alike in self._deferrals.split(nodes, now_ns, ANY_NAV):
            listeners = [self._members.nodes[node] for node in nodes_of(alike)]
            tracer.nav(listeners, now_ns, until_ns)
            tracer.clear_navs(until_ns, listeners)
