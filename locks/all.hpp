// The one list of locks, from which every engine, command and test takes them.
#pragma once

#include "auto_lock.hpp"
#include "broken.hpp"
#include "cna.hpp"
#include "mcs.hpp"
#include "owner_yield.hpp"
#include "preemptable_ticket.hpp"
#include "pv_qspinlock.hpp"
#include "qrwlock.hpp"
#include "qspinlock.hpp"
#include "steady.hpp"
#include "tas.hpp"
#include "tas_backoff.hpp"
#include "ticket.hpp"
#include "type_list.hpp"
#include "virt_spinlock.hpp"

namespace pvlab {

template <Platform P>
using AllLocks = TypeList<  //
    Tas<P>,                 //
    TasBackoff<P>,          //
    Ticket<P>,              //
    PreemptableTicket<P>,   //
    Mcs<P>,                 //
    Qspinlock<P>,           //
    VirtSpinlock<P>,        //
    PvQspinlock<P>,         //
    Cna<P>,                 //
    Qrwlock<P>,             //
    OwnerYield<P>,          //
    Steady<P>,              //
    AutoLock<P>,            //
    Broken<P>>;

}  // namespace pvlab
