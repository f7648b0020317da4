package fakebox

// StopClock leaves Advance as the only thing that moves the clock.
func (s *Server) StopClock() { s.handler.Account().StopClock() }
